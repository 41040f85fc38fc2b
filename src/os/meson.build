sources += files(
  'cgroup.c',
  'cpu_list.c',
  'machine.c',
  'memory.c',
  'priority.c',
  'privileges.c',
  'proc_maps.c',
  'proc_status.c',
  'process.c',
  'process_tree.c',
  'tracefs.c',
  'workload.c',
)
