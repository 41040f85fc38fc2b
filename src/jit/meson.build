sources += files(
  'check.c', 'dump.c', 'dump_frames.c', 'dump_lines.c', 'embed.c', 'image.c', 'index.c', 'input.c',
  'line_table.c', 'names.c', 'perf_map.c', 'records.c', 'rules.c', 'scanner.c',
)
