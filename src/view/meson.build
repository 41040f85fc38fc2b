subdir('annotate')
subdir('browser')
subdir('diff')
subdir('export')
subdir('page')
subdir('report')
subdir('script')
subdir('stat')
sources += files(
  'diagnosis.c',
  'event_catalog.c',
  'header.c',
  'jitdump_text.c',
  'json_parts.c',
  'separated.c',
  'short_name.c',
)
