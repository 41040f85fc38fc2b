sources += files(
  'agent_path.c', 'attrs.c', 'chain.c', 'drain.c', 'duplicates.c', 'existing.c', 'jit_capture.c',
  'jit_clock.c', 'jit_files.c', 'jit_guess.c', 'jit_notes.c', 'jvm_attach.c', 'jvm_flags.c',
  'jvm_listener.c', 'jvm_process.c', 'live.c', 'options.c', 'pipeline.c', 'recorder.c', 'rings.c',
  'runtime_folder.c', 'runtime_launch.c', 'runtime_litter.c', 'runtime_owners.c',
  'runtime_switches.c', 'sample_edit.c', 'sample_stage.c', 'sampled_code.c', 'sources.c',
  'stack_holes.c',
)
