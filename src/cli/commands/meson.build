sources += files(
  'annotate.c',
  'diff.c',
  'doctor.c',
  'export.c',
  'inject.c',
  'jitdump.c',
  'list.c',
  'record.c',
  'report.c',
  'script.c',
  'stat.c',
  'top.c',
)
