# Node.js runs the script, which loads the addon. Neither needs Node's headers.
shared_module('hotline-node', 'agent.c', 'functions.c', 'positions.c', 'v8_heap.c',
              dependencies: [jitdump_embedded, dependency('threads')],
              gnu_symbol_visibility: 'hidden', override_options: ['b_sanitize=none'],
              # A worker that ends closes its addons, while other threads still call this one.
              link_args: ['-Wl,-z,nodelete'],
              install: true, install_dir: agent_folder)
import('fs').copyfile('hotline-node.cjs', install: true, install_dir: agent_folder)
