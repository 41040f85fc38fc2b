sources += files(
  'owners.c',
  'switches.c',
)
