subdir('cpython')
subdir('dotnet')
subdir('erlang')
subdir('jvm')
subdir('launch')
subdir('php')
subdir('reader')
subdir('ruby')
subdir('v8')
sources += files(
  'agent_path.c',
  'installed.c',
  'jit_name.c',
  'julia.c',
  'postgres.c',
  'registry.c',
)
