sources += files(
  'comparison.c',
  'page.c',
  'parts.c',
  'profile.c',
  'samples.c',
  'sources.c',
  'tree.c',
  'types.c',
)
