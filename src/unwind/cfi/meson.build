sources += files(
  'cfi.c',
  'entry.c',
  'expression.c',
  'row.c',
)
