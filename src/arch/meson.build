sources += files(
  'x86_64/frames.c', 'x86_64/generated.c', 'x86_64/instruction.c', 'x86_64/registers.c',
  'x86_64/stubs.c',
)
