sources += files(
  'flow_graph.c',
  'jump_tables.c',
  'linkage.c',
)
