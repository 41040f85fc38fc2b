sources += files(
  'binary.c',
  'binary_rules.c',
  'code_rules.c',
  'elf_file.c',
  'elf_image.c',
  'elf_lookup.c',
  'elf_symbols.c',
  'go_table.c',
  'inflate.c',
  'plt.c',
)
