sources += files(
  'chain.c',
  'sample_stage.c',
  'stack_holes.c',
)
