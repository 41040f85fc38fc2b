subdir('code')
subdir('flow')
subdir('types')
sources += files(
  'access.c',
  'analyzer.c',
  'skid.c',
)
