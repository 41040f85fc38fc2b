sources += files(
  'address_space.c',
  'copied_text.c',
  'jit_feed.c',
  'mixed_stacks.c',
  'pending_stack.c',
  'timeline.c',
  'unwinder.c',
)
