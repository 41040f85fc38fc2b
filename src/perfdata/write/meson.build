sources += files(
  'destination.c',
  'feature_set.c',
  'layout.c',
  'machine.c',
  'sample_encode.c',
  'writer.c',
)
