sources += files(
  'fields.c',
  'line.c',
  'locations.c',
  'records.c',
  'script.c',
  'trace.c',
  'trace_format.c',
)
