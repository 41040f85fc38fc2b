sources += files(
  'download.c',
  'identity.c',
  'pin.c',
  'search.c',
)
