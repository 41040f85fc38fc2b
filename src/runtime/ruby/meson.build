sources += files(
  'runtime.c',
)
