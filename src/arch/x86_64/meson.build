sources += files(
  'arch.c',
  'frames.c',
  'instruction.c',
  'stubs.c',
)
