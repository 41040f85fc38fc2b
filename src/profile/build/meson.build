sources += files(
  'collect.c',
  'entry_set.c',
  'filter.c',
  'location_table.c',
  'locator.c',
  'names.c',
  'order.c',
  'stack_reader.c',
  'stacks.c',
  'summarize.c',
  'window.c',
)
