sources += files(
  'arch.c',
  'frames.c',
  'generated.c',
  'instruction.c',
  'stubs.c',
)
