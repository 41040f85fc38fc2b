"""Dumps and maps that are cut, doubled, missing, odd, or another run's."""

import os
import shutil
import struct
import subprocess
import time
from pathlib import Path

import pytest

from support import HOTLINE, NOBODY, background, hotline, need, need_root, report, rows, run
from support.scripted_jit import (
    HOTLINE_FLAGS,
    MEMORY,
    SAMPLING,
    START,
    UNNAMED,
    check,
    check_stacks,
    define,
    hot,
    map_line,
    record_with,
    write_map,
)
from support.stalls import DUMP, MAP, NO_STACKS, ROOMY_RING, record_until_opened

HOUR = 3600


def test_a_cut_dump_gives_its_whole_records(play, recorder):
    steps = (*hot(0, "whole"), "set buffered 1", *hot(1, "lost"), "sh printf '\\0\\0\\0' >>$DUMP")
    pid = play(recorder, *START, *steps, "exit")
    warnings = check({"whole": "whole.src:10", "lost": UNNAMED})
    assert f"jit-{pid}.dump is cut short" in warnings


def test_a_doubled_dump_is_read_once(play, recorder):
    double = "sh tail -c 150 $DUMP >tail; cat $DUMP >>tail; cat tail >>$DUMP"
    pid = play(recorder, *START, *hot(0, "first"), *hot(0, "second"), double)
    assert f"jit-{pid}.dump" in check({"first": "first.src:10", "second": "second.src:10"})


def test_a_missing_dump_is_named_and_then_found_beside_the_recording(play):
    Path("far").mkdir()
    pid = play("perf", "memory", "open far", *hot(0, "alpha"))
    Path("far").rename("gone")
    assert f"far/jit-{pid}.dump" in check({"alpha": UNNAMED})
    shutil.copy(f"gone/jit-{pid}.dump", ".")
    assert check({"alpha": "alpha.src:10"}) == ""


def test_a_dump_that_its_process_deletes_is_still_read(jit, unprivileged):
    program = shutil.copy(jit, unprivileged.home)
    steps = ("memory", "set unlink 1", "open .", *hot(0, "alpha"), "linger")
    as_user = {"program": unprivileged.program, "cwd": unprivileged.home, **unprivileged.identity}
    record_until_opened(DUMP, "-F", "4000", *NO_STACKS, program, *steps, **as_user)
    assert check({"alpha": "alpha.src:10"}, unprivileged.home / "perf.data") == ""


def test_a_dump_in_an_odd_folder_is_found_and_left_alone(play):
    folder = Path("jit-1.dump/a b (deleted)/ü\t'")
    folder.mkdir(parents=True)
    pid = play("perf", "memory", f"open {folder}", *hot(0, "alpha"))
    assert check({"alpha": "alpha.src:10"}) == ""
    assert os.listdir(folder) == [f"jit-{pid}.dump"]


@pytest.mark.parametrize("buffered", [0, 1])
def test_a_map_fills_in_what_the_dump_lacks(play, recorder, buffered):
    both = write_map(map_line(0, "wrong") + map_line(1, "mapped"))
    bare = ("emit 0 bare", "frames_first 0", "load 0 dumped", "set ms 400", "run 0 dumped")
    rest = ("set ms 40", "emit 1", "run 1 mapped")
    play(recorder, f"set buffered {buffered}", *START, both, *bare, *rest)
    assert check({"dumped": "", "mapped": ""}) == ""
    check_stacks("dumped", "mapped")


@pytest.mark.parametrize("recorder", ["hotline", "perf-no-clock"])
def test_odd_map_lines_are_read_and_broken_ones_skipped(play, recorder):
    text = (
        f"0x{MEMORY:X} 0x80 a b\r\nnonsense\n\n12 zz top\n{map_line(1, 'f')}{map_line(1, 'f')}"
        + map_line(2, "unended").strip()
    )
    runs = ("run 0 a b", "run 1 f", "run 2 unended")
    pid = play(recorder, "memory", "emit 0", "emit 1", "emit 2", *runs, write_map(text))
    warnings = check({"a b": "", "f": "", "unended": ""})
    assert f"perf-{pid}.map: skipped 2" in warnings and "several names" not in warnings


def test_a_map_past_its_limits_gives_the_other_lines(play):
    text = f"{MEMORY:x} 100000000 too long\n{map_line(0, 'alpha')}"
    plant = (write_map(text), "sh truncate -s 1T $MAP")
    pid = play("perf", "memory", "emit 0", *plant, "run 0 alpha")
    warnings = check({"alpha": ""})
    assert f"perf-{pid}.map: skipped 2" in warnings and "gave up" in warnings


def test_reading_stops_after_too_much_damage(play):
    pid = play("perf", *START, *hot(0, "alpha"), "sh truncate -s 1T $DUMP")
    warnings = check({"alpha": "alpha.src:10"})
    os.unlink(f"jit-{pid}.dump")
    assert "over 256 MB of it is damaged" in warnings


def test_inject_leaves_a_huge_function_out(play):
    play("hotline", "memory", "emit 0", write_map(f"{MEMORY:x} 10000001 huge\n"), "run 0 huge")
    assert "huge is left out" in hotline("inject", "--jit", "-o", "out.data").stderr
    assert not Path("out.data.jit").exists()


def test_several_names_for_one_address_get_a_warning(play, recorder):
    text = f"{MEMORY:x} 1000 outer\n{map_line(0, 'inner')}"
    steps = ("emit 0", "emit 1", "run 0 inner", "run 1 outer")
    pid = play(recorder, "memory", write_map(text), *steps)
    assert f"perf-{pid}.map gives several names" in check({"inner": "", "outer": ""})


def test_a_child_inherits_the_names_in_its_parents_map(play, recorder):
    play(recorder, "memory", "emit 0", write_map(map_line(0, "old")), "fork", "run 0 old", "exit")
    assert check({"old": ""}) == ""


def test_a_process_that_drops_its_privileges_keeps_its_map(jit):
    need_root()
    steps = ("run 0 early", f"user {NOBODY}", write_map(map_line(0, "alpha")), "run 0 alpha")
    pid = record_until_opened(MAP, *HOTLINE_FLAGS, jit, "memory", "emit 0", *steps, "linger")
    os.unlink(f"/tmp/perf-{int(pid)}.map")
    assert check({"alpha": ""}) == ""


def test_a_map_of_another_user_is_ignored(play):
    need_root()
    plant = (write_map(map_line(0, "alpha")), f"sh chown {NOBODY} $MAP")
    play("hotline", *plant, "memory", "emit 0", "run 0 alpha")
    check({"alpha": UNNAMED})


def test_a_recording_in_a_pipe_is_named(jit, recorder):
    tool = HOTLINE if recorder == "hotline" else "perf"
    need(tool)
    flags = ("-k", "mono", "-e", "cpu-clock:u", *SAMPLING, "--call-graph", "fp", "-o", "-")
    steps = (*START, *hot(0, "first"), *hot(0, "second"))
    quiet = ("sh", "-c", 'exec "$@" >/dev/null', "sh")
    with background(tool, "record", *flags, *quiet, jit, *steps, stdout=subprocess.PIPE) as source:
        check({"first": "first.src:10", "second": "second.src:10"}, "-", stdin=source.stdout)


def test_a_map_that_an_earlier_process_left_is_ignored(play, recorder):
    plant = (write_map(map_line(0, "alpha")), "sh touch -d '-1 hour' $MAP")
    play(recorder, *plant, "memory", "emit 0", "run 0 alpha")
    assert "nothing names" in check({"alpha": UNNAMED})


@pytest.mark.parametrize("recorder", ["perf", "perf-no-clock"])
@pytest.mark.parametrize("age", [-HOUR, HOUR])
def test_another_runs_map_is_ignored_unless_the_user_vouches_for_it(play, recorder, age):
    pid = play(recorder, "memory", "emit 0", write_map(map_line(0, "alpha")), "run 0 alpha")
    path = f"/tmp/perf-{pid}.map"
    os.utime(path, (time.time() + age,) * 2)
    assert path in check({"alpha": UNNAMED})
    shutil.copy2(path, ".")
    assert check({"alpha": ""}) == ""


def rewrite_later(dump, contents, pid):
    """Puts the pid in the header. A file's own time is too coarse to be surely later."""
    dump.write_bytes(contents[:20] + struct.pack("<I", pid) + contents[24:])
    os.utime(dump, (time.time() + 1,) * 2)


@pytest.mark.parametrize(
    ("recorder", "order"), [("perf", "earlier"), ("perf", "later"), ("perf-no-clock", "later")]
)
def test_another_runs_dump_is_ignored(jit, play, recorder, order):
    def other_run():
        pid = run(jit, *START, "set ms 100", "emit 1", "run 1 x", *define(0, "stale")).stdout
        return Path(f"jit-{int(pid)}.dump").read_bytes()

    stale = other_run() if order == "earlier" else None
    pid = play(recorder, *START, *hot(0, "alpha"))
    stale = stale or other_run()
    rewrite_later(Path(f"jit-{pid}.dump"), stale, pid)
    assert f"jit-{pid}.dump is from another run" in check({"alpha": UNNAMED})


def test_without_a_common_clock_a_changed_dump_is_in_doubt(play):
    pid = play("perf-no-clock", *START, *hot(0, "alpha"))
    dump = Path(f"jit-{pid}.dump")
    rewrite_later(dump, dump.read_bytes(), pid)
    assert "may be another run's" in check({"alpha": "alpha.src:10"})
    rewrite_later(dump, dump.read_bytes(), pid + 1)
    assert "is from another run" in check({"alpha": UNNAMED})


def test_the_report_says_which_switch_a_runtime_needs(jit, recorder):
    program = shutil.copy(jit, "postgres")
    record_with(recorder, f"./{program}", "memory", "emit 0", "run 0 alpha")
    result = report()
    assert "jit_profiling_support" in "\n".join(result["warnings"])
    assert result["quality"]["unnamed_samples"] >= 10


def test_tiers_are_one_row_until_they_are_asked_for(play, recorder):
    raw = [f"JS:{mark}work /app/main.js:3:14" for mark in "^*"]
    loads = ("emit 0", "emit 1", f"load 0 {raw[0]}", f"load 1 {raw[1]}")
    play(recorder, *START, *loads, "run 0 work", "run 1 work")

    def found(keys):
        return [row for row in rows("perf.data", "-s", f"dso,{keys}") if row["dso"] == "[jit]"]

    (function,) = found("sym")
    assert function["sym"].startswith("work")
    tiers = found("sym,tier")
    assert [row["sym"] for row in tiers] == [function["sym"]] * 2
    assert len({row["tier"] for row in tiers}) == 2
    assert {row["rawsym"] for row in found("rawsym")} == set(raw)


def test_only_sampled_functions_are_embedded(play):
    play("hotline", *START, "many 20000", *hot(0, "alpha"))
    assert check({"alpha": "alpha.src:10"}) == ""
    assert b"cold_" not in Path("perf.data").read_bytes()


def test_a_report_writes_no_file(play):
    play("perf", *START, "many 20000", *hot(0, "alpha"))
    before = set(Path().rglob("*"))
    assert check({"alpha": "alpha.src:10"}, env={"HOME": Path.cwd(), "TMPDIR": Path.cwd()}) == ""
    assert set(Path().rglob("*")) == before


def test_processes_that_end_at_once_are_named(jit):
    steps = "'set ms 3' memory 'open .' 'emit 0' \"load 0 f$i\" \"run 0 f$i\""
    script = f"for i in $(seq 20); do {jit} {steps}; done"
    hotline("record", "-F", "10000", *ROOMY_RING, "--call-graph", "auto,1024", "sh", "-c", script)
    for dump in Path().glob("jit-*.dump"):
        dump.unlink()
    found = [row for row in rows() if row["dso"] in ("[jit]", "[anon]")]
    assert len(found) >= 15 and all(row["sym"] == row["comm"] for row in found), found
