sources += files(
  'sample_edit.c',
  'sampled_code.c',
)
