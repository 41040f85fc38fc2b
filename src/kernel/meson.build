sources += files(
  'cgroup.c', 'control.c', 'cpu_list.c', 'event_catalog.c', 'event_list.c', 'event_open.c',
  'event_parse.c', 'event_resolve.c', 'event_terms.c', 'generic_events.c', 'machine.c', 'nearest.c',
  'pmu.c', 'proc_maps.c', 'proc_status.c', 'refusal.c', 'ring.c', 'step_down.c', 'target.c',
  'tracepoints.c', 'vendor_events.c', 'workload.c',
)
