sources += files(
  'counters.c',
  'describe.c',
  'file_header.c',
  'reader.c',
  'sample_reader.c',
  'scan.c',
  'spool.c',
  'stream.c',
  'unpacker.c',
)
