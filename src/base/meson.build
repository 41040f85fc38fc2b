sources += files(
  'arena.c', 'cursor.c', 'directory.c', 'error.c', 'file.c', 'gzip.c', 'hash.c', 'heap.c',
  'interner.c', 'map.c', 'out.c', 'pool.c', 'progress.c', 'range_history.c', 'sort.c', 'text.c',
  'tracefs.c', 'util.c', 'vec.c', 'warnings.c',
)
