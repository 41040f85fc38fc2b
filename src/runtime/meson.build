subdir('jvm')
sources += files(
  'agent_path.c',
)
