sources += files(
  'download.c',
  'identity.c',
  'mapped_file.c',
  'pin.c',
  'search.c',
)
