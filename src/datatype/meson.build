sources += files(
  'access.c', 'analyzer.c', 'bit_use.c', 'dataflow.c', 'debug_index.c', 'field.c', 'flow_graph.c',
  'jump_tables.c', 'linkage.c', 'machine.c', 'resolve.c', 'scope.c', 'skid.c', 'type.c',
  'type_name.c', 'type_reader.c', 'value.c', 'variable.c',
)
