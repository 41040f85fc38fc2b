sources += files(
  'caused_files.c',
  'switches.c',
)
