sources += files(
  'counters.c', 'describe.c', 'destination.c', 'embedded.c', 'event_name.c', 'events.c',
  'feature_set.c', 'file_header.c', 'format.c', 'front.c', 'layout.c', 'machine.c', 'reader.c',
  'sample.c', 'sample_reader.c', 'scan.c', 'side.c', 'spool.c', 'stream.c', 'tracing_data.c',
  'writer.c',
)
