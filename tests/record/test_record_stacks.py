"""Stacks that are unwound while recording."""

from collections import Counter
from pathlib import Path

import pytest

from support import (
    HOTLINE,
    absent,
    build_program,
    folded,
    hotline,
    in_order,
    need_root,
    report,
    run,
    share,
)
from support.recording import FAST, SOURCES, build_workload, perf_script, record, serving, spinning

TANGLE = ("_start", "main", "big_frame", "compare", "on_signal", "spin")


def whole(stack):
    return stack[1] == "_start"


@pytest.mark.parametrize(
    "flags",
    [(), ("-static",), ("-no-pie",), ("-g", "-fno-asynchronous-unwind-tables")],
    ids=["pie", "static", "no-pie", "debug_frame"],
)
def test_big_frame_callback_and_signal_handler(flags):
    record(build_workload("program", *flags), "tangle", 150)
    assert (
        share(folded(), lambda stack: whole(stack) and in_order(stack, *TANGLE), spinning) >= 0.99
    )


def test_untouched_stack_pages_cut_only_the_first_samples():
    program = build_workload("program", "-fno-stack-clash-protection")
    with serving(HOTLINE, "record", *FAST, "-q", program, "serve", 20) as server:
        server.work("frame")
        server.work_until_recorded()
        for _ in range(4):
            server.work("frame")
        assert server.end() == 0
    assert share(folded(), lambda stack: "[cut]" not in stack, spinning) > 0.5


def test_vdso(workload):
    record(workload, "vdso", 150)
    in_vdso = [row for row in report()["events"][0]["rows"] if row["dso"] == "[vdso]"]
    assert sum(row["samples"] for row in in_vdso) > 20
    reaches = share(
        folded(),
        lambda stack: in_order(stack, "_start", "main", "read_clock"),
        among=lambda stack: any("clock_gettime" in frame for frame in stack),
    )
    assert reaches >= 0.99


def test_plt(workload):
    record(workload, "plt", 250)
    assert (
        share(
            folded(),
            lambda stack: whole(stack) and in_order(stack, "main", "call_library", "labs@plt"),
            among=lambda stack: "labs@plt" in stack,
            at_least=5,
        )
        == 1
    )


def test_a_larger_copy_reaches_further(workload):
    record("--call-graph", "auto,65528", workload, "recurse", 100, 45)
    assert share(folded(), whole, spinning) >= 0.99


def test_frame_pointers_continue_past_the_copy():
    record(build_workload("program", "-fno-omit-frame-pointer"), "recurse", 100, 100)
    deep = share(
        folded(), lambda stack: stack.count("descend") == 100 and "main" in stack, spinning
    )
    assert deep > 0.9


def test_kernel_frames_are_joined_on(workload):
    need_root()
    record(workload, "kernel", 150)
    assert (
        share(
            folded(),
            lambda stack: whole(stack) and in_order(stack, "call_kernel", "do_syscall_64"),
            among=lambda stack: "vfs_read" in stack,
        )
        > 0.8  # A kernel that follows frame pointers misses the caller in a prologue.
    )


@pytest.mark.parametrize("launcher", [(), ("setarch", "-R")], ids=["random", "fixed"])
def test_exec_gets_no_invented_frames(launcher):
    """The loader touches the new program's memory while the registers are still the old one's."""
    need_root()
    loop = "for i in $(seq 10); do env env true; done"
    hotline("record", "-e", "page-faults:k", "-c", 1, *launcher, "sh", "-c", loop)
    stacks = folded()
    loading = share(
        stacks, lambda stack: stack[1].startswith("entry_SYSCALL"), lambda s: "load_elf_binary" in s
    )
    assert loading > 0.9


@pytest.mark.parametrize("mode, depth", [("dwarf,32768", 20), ("auto", 20), ("none", 0)])
def test_call_graph_modes(workload, mode, depth):
    record("--call-graph", mode, workload, "recurse", 60, 20)
    assert share(folded(), lambda stack: stack.count("descend") == depth, spinning) >= 0.99


def test_frame_pointer_mode():
    program = build_workload("program", "-fno-omit-frame-pointer")
    assert record("--call-graph", "fp", program, "recurse", 60, 20).cut_percent is None
    assert share(folded(), lambda stack: stack.count("descend") == 20, spinning) > 0.9


def test_32_bit_code_follows_frame_pointers_and_counts_as_cut():
    flags = ("-m32", "-O0", "-static", "-nostdlib", "-fno-pie")
    program = build_program("bits32", *flags, SOURCES / "bits32.c")
    try:
        run(program)
    except OSError:
        absent("this kernel runs no 32-bit programs")
    assert "32-bit" in hotline("record", program).stderr
    expected = ("[cut]", "_start", "outer", "inner")
    assert share(folded(), lambda stack: stack[1:5] == expected, lambda s: "inner" in s, 5) > 0.9


@pytest.mark.once
def test_perf_sees_the_same_samples_and_stacks(workload):
    summary = record("--all-user", workload, "tangle", 300)
    assert Path("perf.data").stat().st_size / summary.samples < 1000

    def stacks(samples):
        return Counter((lines[0], *(line.split()[0] for line in lines[1:])) for lines in samples)

    fields = ("-F", "tid,time,ip,sym", "--ns", "--no-inline")
    theirs = perf_script(*fields)
    assert len(theirs) == summary.samples
    names = [[line.split()[1] for line in reversed(lines[1:])] for lines in theirs]
    assert (
        share(Counter(map(tuple, names)), lambda stack: in_order(stack, *TANGLE), spinning) >= 0.99
    )
    text = hotline("script", "--no-show-cut", *fields).stdout
    assert stacks(theirs) == stacks(block.strip().splitlines() for block in text.split("\n\n")[:-1])


@pytest.mark.once
def test_perf_unwinds_our_raw_stacks(workload):
    summary = record("--call-graph", "dwarf", workload, "recurse", 60, 3)
    samples = perf_script("-F", "tid,ip,sym", "--no-inline")
    assert len(samples) == summary.samples
    stacks = Counter(tuple(line.split()[1] for line in lines[1:]) for lines in samples)
    assert share(stacks, lambda stack: stack[-1] == "_start", spinning) > 0.9
