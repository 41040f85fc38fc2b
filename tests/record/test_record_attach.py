"""Recording what already runs: -p, -t, -a, -C and -G."""

import os
import signal

import pytest

from support import folded, hotline, in_order, need_root, rows, share
from support.recording import (
    attached,
    build_workload,
    control_group,
    finish,
    perf_script,
    record,
    serving,
    spinning,
)

# These flags keep the recorder from reading the memory of processes that are not the test's own.
NO_READING = ("--no-jit", "--call-graph", "fp")


def served(stack):
    return in_order(stack, "start_thread", "serve", "spin") and "[cut]" not in stack


@pytest.mark.threads
def test_process_with_old_and_new_threads_until_it_exits(workload):
    with (
        serving(workload, "serve", 40, 2) as server,
        attached("-p", server.process.pid) as recorder,
    ):
        server.work("spin")
        server.work("threads")
        server.end()
        samples = finish(recorder).samples
    stacks = folded()
    assert share(stacks, served, spinning) == pytest.approx(1 / 3, abs=0.15)
    assert (
        share(stacks, lambda stack: stack[0] == "workload" and "[cut]" not in stack, spinning)
        >= 0.99
    )
    seen_by_perf = perf_script()
    assert len(seen_by_perf) == samples
    spins = sum(count for stack, count in stacks.items() if spinning(stack))
    assert sum(" spin+" in str(lines) for lines in seen_by_perf) == pytest.approx(spins, rel=0.02)


def test_one_thread_until_ctrl_c(workload):
    with serving(workload, "serve", 40, 2) as server, attached("-t", server.tid) as recorder:
        server.work("spin")
        server.work("threads")
        recorder.send_signal(signal.SIGINT)
        finish(recorder)
        server.work()
    assert len(rows("perf.data", "-s", "tid")) == 1
    assert share(folded(), served) > 0.5


def test_the_duration_command_ends_with_the_target(workload):
    with (
        serving(workload, "serve", 30) as server,
        attached("-p", server.process.pid, "sleep", 1000) as recorder,
    ):
        server.work()
        server.end()
        assert finish(recorder).samples > 20


def test_a_process_that_does_not_exist():
    [line] = hotline("record", "-p", 2**22 + 1, status=1).stderr.splitlines()
    assert str(2**22 + 1) in line


def test_whole_machine():
    need_root()
    program = build_workload("program", "-fno-omit-frame-pointer", "-O0")
    with (
        serving(program, "serve", 100) as server,
        attached("-a", "-F", 999, *NO_READING) as recorder,
    ):
        server.work()
        recorder.terminate()
        samples = finish(recorder).samples
    assert share(folded("perf.data", "--pid", server.process.pid), served) > 0.9
    assert sum(row["samples"] for row in rows()) == samples


def test_one_cpu():
    need_root()
    program = build_workload("program", "-fno-omit-frame-pointer", "-O0")
    cpu = max(os.sched_getaffinity(0))
    record("-C", cpu, "-F", 999, *NO_READING, "taskset", "-c", cpu, program, "spin", 100)
    assert [int(row["cpu"]) for row in rows("perf.data", "-s", "cpu")] == [cpu]
    assert sum(count for stack, count in folded().items() if in_order(stack, "main", "spin")) > 30


def test_control_group(workload):
    with (
        control_group() as cgroup,
        serving(workload, "serve", 50) as inside,
        serving(workload, "serve", 50) as outside,
    ):
        (cgroup / "cgroup.procs").write_text(str(inside.process.pid))
        with attached("-e", "cpu-clock", "-G", cgroup.name) as recorder:
            inside.work("spin")
            outside.work("clock")
            recorder.terminate()
            finish(recorder)
    stacks = folded()
    assert share(stacks, served) > 0.9
    assert not any("read_clock" in stack for stack in stacks)
