"""Dumps and maps that change while the recorder follows them."""

import contextlib
import re
import subprocess
from pathlib import Path

import pytest

from support import HOTLINE, background
from support.recording import wait_until
from support.scripted_jit import HOTLINE_FLAGS, START, check, hot, map_line, write_map
from support.stalls import DUMP, MAP, open_files


class Recording:
    """The JIT stops at each "wait" step until the test lets it go on."""

    def __init__(self, process):
        self.process = process
        self.pid = int(process.stdout.readline())

    def reads(self):
        return int(re.search(r"syscr: (\d+)", Path(f"/proc/{self.process.pid}/io").read_text())[1])

    def go_on_once_read(self, pattern, readers=1):
        assert self.process.stdout.readline() == "waiting\n"
        wait_until(lambda: len(open_files(self.process.pid, pattern)) >= readers)
        before = self.reads()
        wait_until(lambda: self.reads() > before + 20)
        self.process.stdin.write("\n")
        self.process.stdin.flush()


@contextlib.contextmanager
def recording(jit, *steps):
    command = (HOTLINE, "record", "-e", "cpu-clock:u", *HOTLINE_FLAGS, "--", jit, *steps)
    with background(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        running = Recording(process)
        yield running
        assert process.wait(60) == 0
    for file in (Path(f"jit-{running.pid}.dump"), Path(f"/tmp/perf-{running.pid}.map")):
        file.unlink(missing_ok=True)


def test_a_line_of_a_map_holds_from_when_it_was_written(jit):
    steps = ["memory", "emit 0"]
    for name in ("first", "second", "third"):
        steps += [write_map(map_line(0, name)), f"run 0 {name}", "wait"]
    with recording(jit, *steps) as running:
        for _ in range(3):
            running.go_on_once_read(MAP)
    assert "several names" in check({"first": "", "second": "", "third": ""})


def test_a_dump_that_is_opened_again_is_read_again(jit):
    """The new contents are as long as the old, and end with the same bytes."""
    with recording(jit, *START, *hot(0, "one"), "wait", "open .", *hot(1, "two")) as running:
        running.go_on_once_read(DUMP)
    assert check({"one": "one.src:10", "two": "two.src:10"}) == ""


@pytest.mark.parametrize("position", [["rewind"], []], ids=["from the start", "after a hole"])
def test_a_dump_that_is_truncated_is_followed(jit, position):
    later = ("sh truncate -s 0 $DUMP", *position, "emit 1", "load 1 two", "run 1 two", "wait")
    with recording(jit, *START, *hot(0, "one"), "wait", *later) as running:
        running.go_on_once_read(DUMP)
        running.go_on_once_read(DUMP, readers=2)
    assert check({"one": "one.src:10", "two": ""}) == ""
