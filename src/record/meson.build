subdir('capture')
subdir('jit')
subdir('launch')
subdir('output')
subdir('source')
subdir('stacks')
sources += files(
  'options.c',
  'pipeline.c',
  'recorder.c',
)
