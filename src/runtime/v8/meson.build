sources += files(
  'names.c',
  'runtime.c',
)
