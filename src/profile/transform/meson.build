sources += files(
  'edit.c',
  'filter.c',
  'function_pattern.c',
  'hide.c',
  'moved_functions.c',
  'owners.c',
  'program_view.c',
  'selection.c',
  'split_inlines.c',
  'thread_pools.c',
  'transform.c',
)
