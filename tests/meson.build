# Each tests/unit/test_NAME.c is a cmocka program, and each tests/fuzz/fuzz_NAME.c a libFuzzer
# target. The other C files in tests/unit are builders that they share.
list = ['sh', '-c', 'cd "$1" && ls | grep "$2" | grep -v "$3" || true', 'sh']
builders = []
foreach name : run_command(list, 'unit', '\.c$', '^test_', check: true).stdout().split()
  builders += 'unit' / name
endforeach

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  shared = static_library('builders', builders, dependencies: [core, cmocka])
  programs = []
  foreach name : run_command(list, 'unit', '^test_.*\.c$', '^$', check: true).stdout().split()
    programs += executable(name.replace('.c', ''), 'unit' / name, link_with: shared,
               dependencies: [core, cmocka], build_by_default: false)
  endforeach
  alias_target('unit-tests', programs)
endif

if get_option('fuzzers')
  programs = []
  foreach name : run_command(list, 'fuzz', '^fuzz_.*\.c$', '^$', check: true).stdout().split()
    programs += executable(name.replace('.c', ''), 'fuzz' / name, dependencies: core,
               link_args: '-fsanitize=fuzzer')
  endforeach
  alias_target('fuzzers', programs)
endif
