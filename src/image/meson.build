sources += files(
  'binary.c', 'binary_rules.c', 'code_rules.c', 'demangle.c', 'download.c', 'dwarf/info.c',
  'dwarf/lines.c', 'dwarf/lookup.c', 'dwarf/names.c', 'dwarf/package.c', 'dwarf/sections.c',
  'dwarf/sources.c', 'dwarf/split.c', 'elf_file.c', 'elf_image.c', 'elf_symbols.c', 'embed.c',
  'go_table.c', 'identity.c', 'image.c', 'inflate.c', 'kallsyms.c', 'kernel.c', 'kernel_image.c',
  'kernel_symbols.c', 'native.c', 'pin.c', 'plt.c', 'search.c', 'store.c', 'symbol_match.c',
)
