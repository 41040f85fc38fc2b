sources += files(
  'call_graph.c',
  'columns.c',
  'json.c',
  'text.c',
)
