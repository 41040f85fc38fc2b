sources += files(
  'diagnosis.c',
)
