subdir('cpython')
subdir('dotnet')
subdir('erlang')
subdir('jvm')
subdir('launch')
subdir('php')
subdir('ruby')
subdir('v8')
subdir('reader')
sources += files(
  'agent_path.c',
  'jit_name.c',
  'julia.c',
  'postgres.c',
  'registry.c',
)
