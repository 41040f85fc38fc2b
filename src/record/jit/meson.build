sources += files(
  'capture.c',
  'clock.c',
  'files.c',
  'guess.c',
  'sampled_addresses.c',
)
