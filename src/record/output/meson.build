sources += files(
  'mixed_stack_writer.c',
  'native_names.c',
  'segment.c',
)
