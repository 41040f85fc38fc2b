sources += files(
  'info.c',
  'lines.c',
  'lookup.c',
  'names.c',
  'package.c',
  'sections.c',
  'sources.c',
  'split.c',
)
