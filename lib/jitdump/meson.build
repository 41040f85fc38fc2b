# The jitdump writer library.
jitdump_sources = files('dump_file.c', 'encode.c', 'jitdump.c')
jitdump_symbols = meson.current_source_dir() / 'jitdump.map'

# Programs that were not built with a sanitizer load this code, so it never has one.
unsanitized = ['b_sanitize=none']

jitdump_shared = shared_library(
  'jitdump', jitdump_sources, version: '1.0.0', gnu_symbol_visibility: 'hidden',
  link_args: ['-Wl,--version-script=' + jitdump_symbols], link_depends: jitdump_symbols,
  dependencies: dependency('threads'), override_options: unsanitized, install: true)
jitdump_static = static_library(
  'jitdump', jitdump_sources, gnu_symbol_visibility: 'hidden', pic: true,
  override_options: unsanitized, install: true)
install_headers('jitdump.h')
import('pkgconfig').generate(
  jitdump_shared, description: 'Tells profilers about code that a JIT compiler generates')

# For the agents, which export none of its functions.
jitdump_embedded = declare_dependency(
  link_with: jitdump_static, link_args: '-Wl,--exclude-libs,ALL',
  include_directories: '.', dependencies: dependency('threads'))
