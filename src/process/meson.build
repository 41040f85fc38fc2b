sources += files(
  'address_space.c',
  'pending_stack.c',
  'timeline.c',
  'unwinder.c',
)
