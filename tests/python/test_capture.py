"""Frames are captured however the recording is made, and wherever the process runs."""

import re

import pytest

from support import HOTLINE, hotline, need, need_root, rows, run, share
from support.cpython import DEBIAN, KINDS, SOURCES, find_python, on_builds
from support.interpreters import plain_stacks
from support.recording import FAST, control_group, joining
from support.runtimes import share_with_callers

pytestmark = [pytest.mark.runtimes, pytest.mark.once]
WORK = SOURCES / "work.py"
IN_CHILD = ("<module>", "main", "in_child", "spin")


def check_spinning(*callers):
    stacks = plain_stacks()
    assert share_with_callers(stacks, *callers) >= 0.95
    assert share(stacks, lambda stack: "spin" in stack, at_least=200) >= 0.3
    assert share(stacks, lambda stack: "[unread]" in stack) < 0.1


@on_builds("debian", among=KINDS)
def test_threads_in_a_container(python):
    """The program and the script are at paths that exist only in its mount namespace."""
    need_root()
    need("unshare")
    script = f"""
        mount -t tmpfs none /mnt && mkdir /mnt/app && cp "{python}" "{SOURCES}"/*.py /mnt/app &&
        PYTHONHOME="{python.parents[1]}" /mnt/app/python3 /mnt/app/work.py kinds
    """
    hotline("record", "unshare", "--pid", "--mount", "--fork", "--mount-proc", "sh", "-c", script)
    check_spinning("_start", "kinds", "sort_key")
    assert share_with_callers(plain_stacks(), "start_thread", "in_thread") >= 0.95


def test_a_recorder_inside_a_container():
    need_root()
    need("unshare")
    run("unshare", "--pid", "--fork", "--mount-proc", HOTLINE, "record", DEBIAN, WORK, "in_child")
    check_spinning("_start", *IN_CHILD)


def test_a_control_group():
    with control_group() as group:
        flags = ("-e", "cpu-clock", "-G", group.name)
        hotline("record", *flags, *joining(group), DEBIAN, WORK, "in_child")
    check_spinning("_start", *IN_CHILD)


def test_a_process_that_becomes_another_version():
    code = "import os, sys, work; work.sort_key(0); os.execv(sys.argv[1], sys.argv[1:])"
    second = (find_python("python314"), WORK, "in_child")
    hotline("record", DEBIAN, "-c", code, *second, env={"PYTHONPATH": SOURCES})
    check_spinning("_start", "<module>", "main", "in_child")
    assert share_with_callers(plain_stacks(), "_start", "<module>", "sort_key") >= 0.95


@on_builds("debian", among=KINDS)
def test_with_frame_pointers_only(python):
    hotline("record", "--call-graph", "fp", python, WORK, "in_child")
    check_spinning(*IN_CHILD)


def test_without_call_graphs_only_the_sampled_instruction_is_kept():
    result = hotline("record", "--call-graph", "none", DEBIAN, WORK, "in_child")
    assert "unread" not in result.stderr
    assert {len(stack) for stack in plain_stacks()} == {2}
    assert sum(row["samples"] for row in rows()) >= 200


def test_a_thread_that_holds_the_lock_of_its_address_space():
    need_root()
    hotline("record", DEBIAN, WORK, "protect_pages")
    assert share_with_callers(plain_stacks(), "main", "protect_pages", "mprotect_fixup") >= 0.8


def test_a_sample_wakes_only_the_thread_that_reads_it():
    """The program counts how often the recorder's threads have been given a CPU."""
    code = """
import glob, os, work
def turns():
    return sum(int(open(path).read().split()[2]) for path in glob.glob(f"{tasks}/*/schedstat"))
tasks = f"/proc/{os.getppid()}/task"
work.spin(0.1)
before = turns()
work.spin(0.3)
print(turns() - before)
"""
    need_root()
    turns = hotline("record", *FAST, DEBIAN, "-c", code, env={"PYTHONPATH": SOURCES}).stdout
    assert 0.5 < int(turns) / (0.3 * 4000) < 1.7


def test_top():
    flags = ("-d", "0.2", "--window", 600, "--children", "-E", 60)
    text = hotline("top", *flags, DEBIAN, WORK, "in_child").stdout
    assert float(re.findall(r"^ +([\d.]+)% .* in_child$", text, re.M)[-1]) >= 50
