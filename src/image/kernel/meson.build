sources += files(
  'kallsyms.c',
  'kernel.c',
  'kernel_image.c',
  'kernel_symbols.c',
)
