sources += files(
  'row.c',
  'stat.c',
)
