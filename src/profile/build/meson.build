sources += files(
  'collect.c',
  'entry_set.c',
  'load.c',
  'location_table.c',
  'locator.c',
  'names.c',
  'order.c',
  'piece.c',
  'source_cache.c',
  'stack_reader.c',
  'stacks.c',
  'summarize.c',
)
