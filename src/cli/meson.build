sources += files(
  'analysis.c', 'cmd_annotate.c', 'cmd_diff.c', 'cmd_doctor.c', 'cmd_export.c', 'cmd_inject.c',
  'cmd_jitdump.c', 'cmd_list.c', 'cmd_record.c', 'cmd_report.c', 'cmd_script.c', 'cmd_stat.c',
  'cmd_top.c', 'filters.c', 'open_page.c', 'options.c', 'sampling_options.c', 'stat_options.c',
)
