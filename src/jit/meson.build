subdir('dump')
sources += files(
  'embed.c',
  'image.c',
  'index.c',
  'input.c',
  'perf_map.c',
  'rules.c',
)
