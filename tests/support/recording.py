"""Driving `hotline record`, and the workload of tests/record."""

import contextlib
import os
import re
import subprocess
import tempfile
import time
from collections import namedtuple
from pathlib import Path

from support import HOTLINE, ROOT, absent, background, build_program, hotline, need, need_root, run

SOURCES = ROOT / "tests" / "record"
FAST = ("-F", "4000")

Summary = namedtuple("Summary", "samples lost cut_percent")


def build_denier(system_call):
    """A program that runs its arguments as a command in which that call fails with EPERM."""
    return build_program("deny", f"-DDENIED=SYS_{system_call}", SOURCES / "deny_call.c")


def build_workload(output, *flags):
    return build_program(
        output, "-O2", "-fomit-frame-pointer", "-fno-builtin", "-pthread", *flags,
        SOURCES / "workload.c",
    )  # fmt: skip


def summary(stderr):
    """The figures of the closing line."""
    found = re.search(r"(\d+) samples?, (\d+) lost(?:, ([\d.]+)% of stacks cut)?", stderr)
    assert found, stderr
    return Summary(int(found[1]), int(found[2]), found[3] and float(found[3]))


def record(*arguments, **options):
    return summary(hotline("record", *FAST, *arguments, **options).stderr)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


def is_recorded(text):
    """Whether the file that is being written has this text, such as a sampled function's name."""
    file = Path("perf.data")
    return file.exists() and text.encode() in file.read_bytes()


def spinning(stack):
    """Shares are taken among these, since a slow machine spends longer in starting a program."""
    return "spin" in stack


class Server:
    """The workload in `serve` mode: it works only when told to."""

    def __init__(self, process):
        self.process = process
        self.tid = int(process.stdout.readline())

    def work(self, kind="spin"):
        print(kind, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"

    def work_until_recorded(self):
        """Returns when the recorder has dealt with samples of this work, and so of all before."""
        wait_until(lambda: self.work("clock") or is_recorded("read_clock"))

    def end(self):
        self.process.stdin.close()
        return self.process.wait(60)


@contextlib.contextmanager
def serving(*command, **options):
    """Runs a command that is, or starts, the workload in `serve` mode."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with background(*command, **pipes, **options) as process:
        yield Server(process)


class Control:
    """The two FIFOs of --control, in the current folder."""

    flag = "--control=fifo:control,ack"

    def __init__(self):
        for name in ("control", "ack"):
            os.mkfifo(name)

    def send(self, command):
        reply = run("sh", "-c", f"exec 3<ack; echo {command} >control; head -n1 <&3").stdout
        assert "ack" in reply


@contextlib.contextmanager
def attached(*arguments):
    """A recorder that has begun to sample."""
    control = Control()
    command = (HOTLINE, "record", *FAST, control.flag, *arguments)
    with background(*command, stderr=subprocess.PIPE, text=True) as recorder:
        control.send("ping")
        yield recorder


@contextlib.contextmanager
def control_group():
    """The folder of a new one, in the hierarchy that perf events use."""
    need_root()
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    tops = [mount[1] for mount in mounts if "perf_event" in mount[3]]
    tops += [mount[1] for mount in mounts if mount[2] == "cgroup2"]
    if not tops or not os.access(tops[0], os.W_OK):
        absent("no control group can be made")
    folder = Path(tempfile.mkdtemp(prefix="hotline-test-", dir=tops[0]))

    def remove():
        """A process that has been waited for may still be leaving."""
        with contextlib.suppress(OSError):
            folder.rmdir()
        return not folder.exists()

    try:
        yield folder
    finally:
        wait_until(remove)


def joining(group):
    """The first words of a command that runs in this control group."""
    return ("sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', group)


def finish(recorder, status=0):
    errors = recorder.stderr.read()
    assert recorder.wait(60) == status and "Sanitizer:" not in errors, errors
    return summary(errors)


def perf_script(*arguments, **options):
    """The samples that perf sees, each as its lines."""
    need("perf")
    result = run("perf", "script", *arguments, **options)
    assert "out of order" not in result.stderr, result.stderr
    return [block.strip().splitlines() for block in result.stdout.split("\n\n") if block.strip()]
