sources += files(
  'cfi.c', 'entry.c', 'expression.c', 'row.c', 'rule.c', 'step.c', 'walk.c',
)
