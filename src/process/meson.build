sources += files(
  'address_space.c',
  'pending_stack.c',
  'runtime.c',
  'timeline.c',
  'unwinder.c',
)
