sources += files(
  'destination.c',
  'feature_set.c',
  'machine.c',
  'writer.c',
)
