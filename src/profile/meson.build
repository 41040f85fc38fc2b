subdir('build')
subdir('input')
subdir('query')
sources += files(
  'profile.c',
)
