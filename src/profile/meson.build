sources += files(
  'accesses.c', 'call_tree.c', 'collect.c', 'comparison.c', 'conclude.c', 'entry_set.c', 'filter.c',
  'jit_files.c', 'jit_sources.c', 'location_table.c', 'locator.c',
  'names.c', 'order.c', 'place_index.c',
  'profile.c',
  'recording.c', 'sort_keys.c', 'stack_reader.c', 'stack_tree.c', 'stacks.c',
  'table.c', 'thread_samples.c',
  'window.c',
)
