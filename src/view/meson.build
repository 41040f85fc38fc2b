sources += files(
  'annotate_json.c', 'annotate_text.c', 'browser/annotated.c', 'browser/browser.c',
  'browser/outline.c', 'browser/outline_draw.c', 'browser/page.c', 'browser/rescue.c',
  'browser/screens.c', 'browser/terminal.c', 'call_graph.c', 'checkup.c', 'diff.c',
  'event_catalog.c', 'firefox.c', 'flame_graph.c', 'folded.c', 'header.c', 'jitdump_text.c',
  'page.c', 'page_samples.c', 'page_sources.c', 'page_tree.c', 'page_types.c', 'pprof.c',
  'report_columns.c', 'report_json.c', 'report_text.c', 'script.c', 'script_fields.c', 'script_line.c',
  'script_places.c', 'script_records.c', 'script_trace.c', 'script_trace_format.c', 'speedscope.c',
  'stat.c', 'stat_row.c',
)
