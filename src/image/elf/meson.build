sources += files(
  'elf_file.c',
  'elf_lookup.c',
  'elf_symbols.c',
  'go_module.c',
  'go_table.c',
  'inflate.c',
  'plt.c',
)
