subdir('capture')
subdir('jit')
subdir('launch')
subdir('output')
subdir('source')
subdir('stacks')
sources += files(
  'coverage.c',
  'options.c',
  'pipeline.c',
  'recorder.c',
)
