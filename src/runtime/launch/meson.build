sources += files(
  'cleanup.c',
  'folder.c',
  'launch.c',
)
