subdir('dump')
sources += files(
  'embed.c',
  'image.c',
  'index.c',
  'input.c',
  'line_table.c',
  'names.c',
  'perf_map.c',
  'rules.c',
)
