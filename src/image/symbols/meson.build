sources += files(
  'demangle.c',
  'symbol_match.c',
)
