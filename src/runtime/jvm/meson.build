sources += files(
  'attach.c',
  'flags.c',
  'listener.c',
  'process.c',
  'runtime.c',
)
