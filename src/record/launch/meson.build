sources += files(
  'cleanup.c',
  'folder.c',
  'launch.c',
  'owners.c',
  'switches.c',
)
