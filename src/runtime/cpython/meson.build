sources += files(
  'build.c',
  'code.c',
  'frames.c',
  'layout.c',
  'lines.c',
  'objects.c',
  'reader.c',
  'runtime.c',
  'threads.c',
  'trampoline_x86_64.c',
)
