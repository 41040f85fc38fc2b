"""Waits of native programs: convoys, deadlocks, idle pools, and the ways to choose a target."""

import contextlib
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support import HOTLINE, background, build_program, hotline, need, need_root, report, run
from support.recording import Control, control_group, finish, joining, wait_until
from support.waits import SOURCES, plain_rows, time_in, times, wall_stacks

WITH_TRACEFS = 'mount -t tracefs none /sys/kernel/tracing; exec "$@"'


def build(name, folder="."):
    flags = ("-O2", "-fno-omit-frame-pointer", "-pthread")
    return build_program(Path(folder) / name, *flags, SOURCES / f"{name}.c")


def states_of(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return [(task / "stat").read_text().rsplit(")", 1)[1].split()[0] for task in tasks]


@contextlib.contextmanager
def stuck(*command, **options):
    with background(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options) as process:
        assert process.stdout.readline() == b"ready\n"
        if "work" not in command:
            wait_until(lambda: "R" not in states_of(process.pid) and "D" in states_of(process.pid))
        yield process


def test_the_plain_report_leads_with_a_convoy():
    hotline("record", "--off-cpu", build("convoy"))
    _, time, state, _, function, call = plain_rows()[0]
    assert (state, function, call) == ("sleeping", "flush_journal", "pthread_mutex_lock")
    assert time.endswith((" ms", " s"))


@pytest.mark.threads
def test_a_deadlock_gives_its_stacks_at_once(unprivileged):
    with stuck(build("stuck", unprivileged.home), 3, **unprivileged.identity) as process:
        start = time.monotonic_ns()
        unprivileged.hotline("record", "--off-cpu", "-p", process.pid, "sleep", "0.3")
        elapsed = time.monotonic_ns() - start
    shutil.copy(unprivileged.home / "perf.data", ".")
    by_thread = times("tid")
    assert len(by_thread) == 7
    assert all(0.3e9 <= each <= elapsed for each in by_thread.values())
    assert report()["quality"]["cut_stacks"] == 0
    found = times("state", "sym", "wait", flags=("--frames", "program"))
    assert ("sleeping", "take_both", "pthread_mutex_lock") in found
    assert [key[1] for key in found if key[0] == "disk"] == ["await_child"]
    assert plain_rows()[0][4] == "take_both"


def test_idle_threads_are_read_once_and_left_out():
    with stuck(build("stuck"), 500, "work") as process:
        hotline("record", "--off-cpu", "-p", process.pid, "sleep", "1")
    (waits,) = report("perf.data", "-e", "offcpu-time", "--focus", "await_work")["events"]
    assert waits["samples"] <= 2 * 500
    assert len(times("tid", flags=("--focus", "await_work"))) == 500

    assert plain_rows()[0][4] == "serve"
    assert "await_work" not in [row[4] for row in plain_rows() if row[2] == "sleeping"]
    assert "in which 500 threads were idle" in hotline("report").stdout
    assert plain_rows("--idle")[0][4] == "await_work"


def test_only_the_chosen_thread_is_accounted_for():
    with stuck(build("stuck"), 3) as process:
        hotline("record", "--off-cpu", "-t", process.pid, "sleep", "0.1")
    assert set(times("tid")) == {process.pid}


def test_a_control_group():
    program = build("stuck")
    with control_group() as group, stuck(*joining(group), program, 2) as process:
        hotline("record", "--off-cpu", "-G", group.name, "sleep", "0.2")
        process.stdin.close()
    assert set(times("comm")) == {"stuck"}
    assert time_in(wall_stacks(), "take_both") >= 2 * 0.2e9


def test_time_counts_only_while_recording_is_enabled():
    control = Control()
    command = (HOTLINE, "record", "--off-cpu", "-D", "-1", control.flag, "-p")
    with (
        stuck(build("stuck"), 0) as process,
        background(*command, process.pid, stderr=subprocess.PIPE, text=True) as recorder,
    ):
        control.send("ping")
        time.sleep(0.3)
        start = time.monotonic_ns()
        control.send("enable")
        time.sleep(0.1)
        control.send("disable")
        elapsed = time.monotonic_ns() - start
        time.sleep(0.3)
        control.send("stop")
        finish(recorder)
    assert all(0.1e9 <= each <= elapsed for each in times("tid").values())
    assert time_in(wall_stacks(), "take_both") >= 2 * 0.1e9


def test_top_shows_a_wait_that_goes_on():
    with stuck(build("stuck"), 0) as process:
        text = hotline(
            "top", "--stdio", "-e", "wall", "-d", "0.5", "--iterations", "4", "-p", process.pid
        ).stdout
    assert "of event 'wall'" in text
    assert [line for line in text.splitlines() if "take_both" in line and "sleeping" in line]


def test_sched_switch_with_switch_records():
    need_root()
    need("perf")
    command = ("-e", "cpu-clock", "-e", "sched:sched_switch", "--switch-events")
    command += ("--call-graph", "dwarf", build("convoy"))
    for recorder in (HOTLINE, "perf"):
        run("unshare", "--mount", "sh", "-c", WITH_TRACEFS, "sh", recorder, "record", *command)
        assert plain_rows()[0][2:] == ["sleeping", "convoy", "flush_journal", "pthread_mutex_lock"]
        # The 60 sleeps alone take this long.
        assert time_in(wall_stacks(), "flush_journal") >= 0.6e9
        assert [event["name"] for event in report()["events"]][:2] == [
            "cpu-clock",
            "sched:sched_switch",
        ]


def test_waits_have_no_cpu():
    result = hotline("record", "--off-cpu", "-C", "0", "true", status=2)
    assert "--off-cpu cannot be combined with -C" in result.stderr
