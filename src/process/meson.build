sources += files(
  'address_space.c',
  'jit_feed.c',
  'pending_stack.c',
  'timeline.c',
  'unwinder.c',
)
