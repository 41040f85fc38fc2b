sources += files(
  'annotator.c',
  'layout.c',
  'source_files.c',
  'targets.c',
)
