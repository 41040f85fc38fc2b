sources += files(
  'attrs.c',
  'drain.c',
  'duplicates.c',
  'existing.c',
  'rings.c',
  'sources.c',
)
