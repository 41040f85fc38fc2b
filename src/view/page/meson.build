sources += files(
  'page.c',
  'samples.c',
  'sources.c',
  'tree.c',
  'types.c',
)
