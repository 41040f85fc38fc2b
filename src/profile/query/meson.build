sources += files(
  'accesses.c',
  'call_tree.c',
  'comparison.c',
  'cost.c',
  'place_index.c',
  'sort_keys.c',
  'stack_tree.c',
  'table.c',
  'thread_samples.c',
)
