sources += files(
  'agent_path.c',
  'cleanup.c',
  'folder.c',
  'launch.c',
  'owners.c',
  'switches.c',
)
