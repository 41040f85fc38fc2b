"""The rules of the jitdump format, in Hotline's recordings and in perf's."""

from pathlib import Path

import pytest

from support import build_program, report, rows
from support.scripted_jit import (
    MEMORY,
    START,
    UNNAMED,
    check,
    check_stacks,
    define,
    hot,
    jit_warnings,
    samples_by,
)

FORMS = {
    "padded": ("set pad 1", "set version 2", "set same_file 1"),
    "swapped": ("set swap 1", "set header 72"),
}


@pytest.mark.nodwarf
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_dump_is_read(play, recorder, form):
    unknown, close = "record 77 13", "record 3 0"
    bare = ("emit 1 bare", "lines 1 b.src:20", "frames_first 1", "load 1 beta", "run 1 beta")
    play(recorder, *FORMS[form], *START, unknown, *hot(0, "alpha"), unknown, *bare, close)
    assert check({"alpha": "alpha.src:10", "beta": "b.src:20"}) == ""
    check_stacks("alpha", "beta")


def test_a_newer_version_is_named_in_a_warning(play, recorder):
    pid = play(recorder, "set version 3", *START, *hot(0, "alpha"))
    warnings = check({"alpha": UNNAMED})
    assert "version 3" in warnings and f"jit-{pid}.dump" in warnings
    assert "native_callee" in {row["sym"] for row in rows()}


def test_lines_go_to_the_load_with_their_address(play, recorder):
    play(
        recorder, *START, "emit 0", "emit 1", "emit 2",
        "lines 0 a.src:10", "lines 1 b.src:20", "lines 9 orphan.src:30",
        "load 2 plain", "load 0 alpha", "load 1 beta", "run 0 alpha", "run 1 beta", "run 2 plain",
        "load 0 heir", "run 0 heir",
    )  # fmt: skip
    assert check({"alpha": "a.src:10", "beta": "b.src:20", "plain": "", "heir": ""}) == ""


@pytest.mark.parametrize("backing", [0, 1, 2], ids=["anonymous", "memfd", "file"])
def test_later_mappings_hide_nothing(play, recorder, backing):
    steps = (*define(0, "grown"), *define(1, "sealed"), "grow", "run 0 grown", "mprotect")
    play(recorder, f"set backing {backing}", *START, *steps, "run 1 sealed")
    assert check({"grown": "grown.src:10", "sealed": "sealed.src:10"}) == ""


@pytest.mark.threads
@pytest.mark.parametrize("recorder", ["hotline", "perf", "perf-injected"])
def test_a_reused_address_has_the_name_of_its_time(play, recorder):
    play(recorder, *START, *hot(0, "first", 10), *hot(0, "second", 20), *hot(0, "third", 30))
    assert (
        check({"first": "first.src:10", "second": "second.src:20", "third": "third.src:30"}) == ""
    )
    check_stacks("first", "second", "third")


def test_moved_code_keeps_its_lines_and_unwind_data(play, recorder):
    play(
        recorder, *START, *hot(40, "evicted"),
        "emit 0 bare", "lines 0 m.src:20", "frames_first 0", "load 0 mover",
        "move 0 7", "move 7 40", *hot(0, "heir"), "run 40 mover",
    )  # fmt: skip
    assert check({"evicted": "evicted.src:10", "mover": "m.src:20", "heir": "heir.src:10"}) == ""
    check_stacks("mover", "heir")


@pytest.mark.parametrize("own_dump", [(), ("open .",)], ids=["shared", "own"])
def test_a_child_inherits_code_and_then_goes_its_own_way(play, recorder, own_dump):
    child = ("fork", *own_dump, "run 0 inherited", *hot(1, "childs"), "exit")
    play(recorder, *START, *define(0, "inherited"), *define(1, "parents"), *child, "run 1 parents")
    assert check({name: f"{name}.src:10" for name in ("inherited", "childs", "parents")}) == ""
    check_stacks("inherited")


@pytest.mark.parametrize("recorder", ["hotline", "perf", "perf-no-clock"])
def test_a_library_over_freed_code_has_its_own_names(play, recorder):
    source = Path(__file__).parent / "library.c"
    library = build_program("late.so", "-shared", f"-Wl,-Ttext-segment={MEMORY:#x}", source)
    play(recorder, "set size 0x4000", *START, *hot(0, "freed"), f"library {library}")
    check({"freed": "freed.src:10", "in_library": ""})


@pytest.mark.parametrize("buffered", [0, 1], ids=["flushed", "flushed-at-exit"])
def test_every_form_of_unwind_data_gives_whole_stacks(play, recorder, buffered):
    names = ("usual", "specified", "pointer", "batch_a", "batch_b", "after")
    play(
        recorder, f"set buffered {buffered}", *START,
        "emit 0 bare", "frames_first 0", "load 0 usual",
        "emit 1 bare", "header_first 1", "load 1 specified",
        "emit 2", "header_only 2", "load 2 pointer",
        "emit 3 bare", "emit 4 bare", "batch 3 2", "load 4 batch_b", "load 3 batch_a",
        "emit 5", "load 5 after",
        *(f"run {slot} {name}" for slot, name in enumerate(names)),
    )  # fmt: skip
    assert check(dict.fromkeys(names, "")) == ""
    check_stacks(*names)


@pytest.mark.parametrize("recorder", ["hotline", "perf", "perf-no-clock"])
def test_an_exec_forgets_the_code_and_may_reuse_the_dump(play, recorder):
    before = (*define(1, "forgotten"), *hot(0, "before"))
    play(recorder, *START, *before, "exec", *START, *hot(0, "after"), "emit 1", "run 1 bare")
    check({"after": "after.src:10", "bare": UNNAMED})
    names = samples_by("sym", "before", report())
    assert set(names) <= {"before", "[unknown]"}


def test_counter_times_are_converted(play):
    play("hotline", "set tsc 1", *START, *hot(0, "first"), *hot(0, "second"))
    assert check({"first": "first.src:10", "second": "second.src:10"}) == ""


@pytest.mark.parametrize("recorder", ["perf", "perf-no-clock"])
def test_counter_times_in_perfs_recordings_never_give_a_wrong_name(play, recorder):
    play(recorder, "set tsc 1", *START, *hot(1, "alone"), *hot(0, "first"), *hot(0, "second"))
    # Whether perf can convert them depends on the machine's clock source.
    if "another clock" in check({"alone": "alone.src:10"}):
        check({"first": UNNAMED, "second": UNNAMED})
    else:
        check({"first": "first.src:10", "second": "second.src:10"})


def test_without_a_common_clock_only_reused_addresses_lack_names(play):
    play("perf-no-clock", *START, *hot(1, "alone"), *hot(0, "first"), *hot(0, "second"))
    assert "-k mono" in check({"alone": "alone.src:10", "first": UNNAMED, "second": UNNAMED})
    check_stacks("alone")


def test_a_dump_on_a_clock_of_its_own_gives_no_wrong_name(play, recorder):
    steps = (*hot(1, "alone"), *hot(0, "first"), *hot(0, "second"))
    play(recorder, "set clock_shift 100000", *START, *steps)
    assert "clock" in check({"alone": "alone.src:10", "first": UNNAMED, "second": UNNAMED})


def test_the_bias_of_llvm_is_removed(play, recorder):
    play(recorder, "set bias 0x40", *START, *hot(0, "alpha"))
    assert check({"alpha": "alpha.src:10"}) == ""


def test_the_file_names_that_v8_damages_are_recovered(play, recorder):
    script = "/srv/application/lib/work.js"
    steps = ("emit 0", f"lines 0 {script}:12", f"load 0 JS:*work {script}:3:14", "run 0 work")
    play(recorder, "set v8 1", "set pad 1", "set bias 0x40", *START, *steps)
    result = report("perf.data", "-s", "srcline")
    assert result["events"][0]["rows"][0]["srcline"].endswith("work.js:12")
    assert jit_warnings(result) == ""
