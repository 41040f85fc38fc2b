sources += files(
  'destination.c',
  'feature_set.c',
  'layout.c',
  'machine.c',
  'writer.c',
)
