sources += files(
  'annotation.c',
  'layout.c',
  'source_files.c',
  'targets.c',
)
