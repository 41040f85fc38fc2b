sources += files(
  'annotator.c',
  'layout.c',
  'lines.c',
  'source_files.c',
  'targets.c',
)
