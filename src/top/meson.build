sources += files(
  'live.c',
  'window.c',
)
