sources += files(
  'fields.c',
  'line.c',
  'places.c',
  'records.c',
  'script.c',
  'trace.c',
  'trace_format.c',
)
