subdir('build')
subdir('input')
subdir('query')
subdir('transform')
sources += files(
  'profile.c',
)
