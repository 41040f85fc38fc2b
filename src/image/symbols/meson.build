sources += files(
  'demangle.c',
  'demangle_d.c',
  'demangle_fortran.c',
  'demangle_ocaml.c',
  'symbol_match.c',
)
