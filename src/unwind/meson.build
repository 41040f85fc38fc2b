subdir('cfi')
sources += files(
  'rule.c',
  'step.c',
  'walk.c',
)
