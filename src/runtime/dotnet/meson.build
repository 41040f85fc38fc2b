sources += files(
  'frames_x86_64.c',
  'runtime.c',
)
