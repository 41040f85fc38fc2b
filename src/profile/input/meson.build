sources += files(
  'jit_files.c',
  'jit_sources.c',
  'recording.c',
)
