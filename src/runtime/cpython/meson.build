sources += files(
  'runtime.c',
  'trampoline_x86_64.c',
)
