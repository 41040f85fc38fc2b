sources += files(
  'live.c',
)
