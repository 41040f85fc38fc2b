sources += files(
  'frame_reader.c',
  'function_image.c',
  'function_table.c',
  'interpreter.c',
  'live_code.c',
  'mirror.c',
  'symbols.c',
)
