"""Attaching to a JIT, and JITs in their own PID and mount namespaces."""

import contextlib
import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from support import background, need, need_root
from support.recording import Control, attached, finish, wait_until
from support.scripted_jit import (
    HOTLINE_FLAGS,
    START,
    UNNAMED,
    check,
    check_stacks,
    define,
    hot,
    map_line,
    write_map,
)
from support.stalls import DUMP, ROOMY_RING, open_files, record_until_opened

MAPPED = ("emit 1", "run 1 mapped", write_map(map_line(1, "mapped")))
NAMED = {"alpha": "alpha.src:10", "mapped": ""}


@pytest.fixture
def contained(jit):
    """The command for a JIT that is process 1, and whose /tmp ends with it."""
    need_root()
    need("unshare")
    script = 'exec 3<"$0"; mount -t tmpfs none /tmp; cat <&3 >/tmp/driver; chmod +x /tmp/driver; '
    script += 'cd /tmp; exec ./driver "$@"'
    return ("unshare", "--pid", "--mount-proc", "--kill-child", "sh", "-ec", script, jit)


@contextlib.contextmanager
def waiting(*command):
    """Gives the JIT's pid once it waits, and a function that lets it go on to its next wait."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with background(*command, **pipes) as process:

        def go_on():
            print(file=process.stdin, flush=True)
            process.stdout.readline()

        process.stdout.readline()
        assert process.stdout.readline() == "waiting\n"
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
        yield int(children or process.pid), go_on


def attached_to(pid):
    return attached(*HOTLINE_FLAGS, "-p", pid)


def test_a_launched_container_is_named_after_it_has_gone(contained):
    steps = (*START, *hot(0, "alpha"), *MAPPED, "linger")
    record_until_opened(DUMP, *HOTLINE_FLAGS, *contained, *steps)
    assert check(NAMED) == ""
    check_stacks("alpha")


def test_containers_with_one_pid_keep_their_own_names(contained):
    lines = [
        shlex.join(map(str, (*contained, *START, *hot(0, name), "linger")))
        for name in ("left", "right")
    ]
    script = "exec 9<&0; {} <&9 & {}; wait".format(*lines)
    record_until_opened(DUMP, *HOTLINE_FLAGS, "sh", "-c", script, count=2)
    assert check({"left": "left.src:10", "right": "right.src:10"}) == ""


def test_a_time_namespace_is_allowed_for(jit):
    need_root()
    steps = (*START, *hot(0, "first"), *hot(0, "second"), "linger")
    shifted = ("unshare", "--fork", "--time", "--monotonic=9000")
    record_until_opened(DUMP, *HOTLINE_FLAGS, *shifted, jit, *steps)
    assert check({"first": "first.src:10", "second": "second.src:10"}) == ""


def test_an_attached_container_is_named_after_it_has_gone(contained):
    steps = (*START, *define(0, "gone"), *define(0, "alpha"), "wait", "run 0 alpha", *MAPPED)
    with waiting(*contained, *steps) as (pid, go_on), attached_to(pid) as recorder:
        wait_until(lambda: open_files(recorder.pid, DUMP))
        go_on()
        finish(recorder)
    assert check(NAMED) == ""
    check_stacks("alpha")


def test_perfs_recording_of_a_container_is_named_while_that_runs(contained):
    need("perf")
    steps = (*START, *define(0, "alpha"), "wait", "run 0 alpha", *MAPPED, "wait")
    control = Control()
    flags = ("-N", "-B", "--no-bpf-event", "-k", "mono", "-e", "cpu-clock:u", "-o", "perf.data")
    with waiting(*contained, *steps) as (pid, go_on):
        with background("perf", "record", *flags, *ROOMY_RING, control.flag, "-p", pid) as recorder:
            control.send("ping")
            go_on()
            recorder.send_signal(signal.SIGINT)
            recorder.wait(60)
        assert check(NAMED) == ""


def test_a_dump_flushed_after_the_recording_still_helps(jit):
    steps = ("set buffered 1", *START, *define(0, "alpha"), "wait", "run 0 alpha", "wait")
    with waiting(jit, *steps) as (pid, go_on):
        with attached_to(pid) as recorder:
            go_on()
            recorder.send_signal(signal.SIGINT)
            recorder.wait(60)
        assert f"jit-{pid}.dump" in check({"alpha": UNNAMED})
        go_on()
    check({"alpha": "alpha.src:10"})


def test_an_attached_process_does_not_get_an_earlier_ones_map(contained):
    plant = (write_map(map_line(0, "alpha")), "sh touch -d '-1 hour' $MAP")
    steps = (*plant, "memory", "emit 0", "wait", "run 0 alpha")
    with waiting(*contained, *steps) as (pid, go_on), attached_to(pid) as recorder:
        go_on()
        finish(recorder)
    check({"alpha": UNNAMED})


@pytest.mark.parametrize("trap", ["mkfifo", "ln -s {outside}", "ln -s ../../..{outside}"])
def test_what_a_container_plants_is_neither_followed_nor_removed(jit, contained, trap):
    outside = Path("outside").absolute()
    outside.write_text(map_line(1, "mapped"))
    plant = trap.format(outside=outside)
    steps = (*START, *define(0, "alpha"), f"sh rm $DUMP; {plant} $DUMP; {plant} $MAP", "emit 1")
    with waiting(*contained, *steps, "wait", "run 0 alpha", "run 1 mapped", "wait") as (pid, go_on):
        os.utime(outside)
        with attached_to(pid) as recorder:
            go_on()
            recorder.send_signal(signal.SIGINT)
            recorder.wait(60)
        check({"alpha": "alpha.src:10", "mapped": UNNAMED})
        assert {"jit-1.dump", "perf-1.map"} <= set(os.listdir(f"/proc/{pid}/root/tmp"))
    assert outside.exists()
