sources += files(
  'page.c',
  'parts.c',
  'samples.c',
  'sources.c',
  'tree.c',
  'types.c',
)
