sources += files(
  'frames.c',
  'generated.c',
  'instruction.c',
  'registers.c',
  'stubs.c',
)
