"""A register keeps a type only for as long as it provably holds that pointer."""

import pytest

from support.datatypes import build, typed_listings

APPLE, PEAR, UNKNOWN = "struct apple", "struct pear", "(unknown)"
EXPECTED = {
    "kept": APPLE,
    "reloaded_typed": PEAR,
    "reloaded_void": UNKNOWN,
    "reloaded_number": UNKNOWN,
    "through_vector": UNKNOWN,
    "exchanged": UNKNOWN,
    "scrambled": UNKNOWN,
    "moved_by_bytes": UNKNOWN,
    "branches_disagree": UNKNOWN,
    "branches_agree": APPLE,
    "select_disagrees": UNKNOWN,
    "spilled": APPLE,
    "spill_replaced": UNKNOWN,
    "replaced_in_assembly": UNKNOWN,
    "returned_void": UNKNOWN,
    "returned_typed": PEAR,
    "beyond_header": UNKNOWN,
    "cast_from_bytes": UNKNOWN,
    "after_switch": PEAR,
    "after_goto": PEAR,
    "in_cold_part": PEAR,
}


@pytest.mark.parametrize("flags", ["-pie", "-no-pie -fno-pie", "-pie -fuse-ld=lld"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_traps(tmp_path, compiler, flags):
    program = build(tmp_path, "traps.c", "-O2", *flags.split(), compiler=compiler)
    found = {}
    for name, instructions in typed_listings(program).items():
        for instruction in instructions:
            if "0x48(" in instruction["text"] and "type" in instruction:
                found[name.removesuffix(".cold")] = instruction["type"]
    assert {name: found.get(name) for name in EXPECTED} == EXPECTED


def test_line_tables_alone_count_as_no_debug_info(tmp_path):
    code = typed_listings(build(tmp_path, "traps.c", "-O2", "-g1"), "kept")["kept"]
    assert [i["type"] for i in code if "type" in i] == ["(no debug info)"]
