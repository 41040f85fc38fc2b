if host_machine.cpu_family() == 'x86_64'
  executable('example-jit', 'example_jit.c', dependencies: jitdump_embedded)
endif
