sources += files(
  'check.c',
  'dump.c',
  'frames.c',
  'lines.c',
  'records.c',
  'scanner.c',
)
