subdir('dwarf')
subdir('elf')
subdir('find')
subdir('kernel')
sources += files(
  'demangle.c',
  'embed.c',
  'image.c',
  'line_table.c',
  'native.c',
  'store.c',
  'symbol_match.c',
)
