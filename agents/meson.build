# What runtimes load into themselves.
agent_folder = 'lib/hotline'

foreach agent : ['jvm', 'node', 'ruby']
  if import('fs').exists(agent / 'meson.build')
    subdir(agent)
  endif
endforeach
