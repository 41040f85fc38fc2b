sources += files(
  'bit_use.c',
  'dataflow.c',
  'flow_graph.c',
  'jump_tables.c',
  'linkage.c',
  'machine.c',
  'resolve.c',
  'scope.c',
  'value.c',
  'variable.c',
)
