sources += files(
  'bit_use.c',
  'dataflow.c',
  'machine.c',
  'resolve.c',
  'scope.c',
  'value.c',
  'variable.c',
)
