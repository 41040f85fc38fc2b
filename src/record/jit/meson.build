sources += files(
  'capture.c',
  'clock.c',
  'files.c',
  'guess.c',
  'notes.c',
)
