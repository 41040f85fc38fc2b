sources += files(
  'binary_rules.c',
  'code_rules.c',
  'unwind_range.c',
)
