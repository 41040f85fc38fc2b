"""Samples in the kernel's modules, its BPF programs and its entry code."""

import itertools
from pathlib import Path

import pytest

from support import HOTLINE, need_root, report, rows, run
from support.made_up import Profile
from support.perfdata import KERNEL, REGS_USER, STACK_USER, USUAL, Event, Recording

TEXT, MODULES = 0xFFFFFFFF81000000, 0xFFFFFFFFC0100000


@pytest.mark.parametrize("order", itertools.permutations(range(3)))
def test_modules_whose_sizes_overlap_keep_their_own_samples(order):
    data = Recording()
    data.mmap(-1, TEXT, 0x1000000, "[kernel.kallsyms]_text", offset=TEXT)
    symbols = [f"{TEXT:x} T _text"]
    for n in order:
        start = MODULES + 0x4000 * n
        data.mmap(-1, start, 0x40000 >> n, f"[module{n}]")
        symbols.append(f"{start:x} t function{n}\t[module{n}]")
        for _ in range(n + 1):
            data.sample(7, start + 16)
    # This one was loaded later, so nothing describes it, and it lies in the last one's range.
    symbols.append(f"{MODULES + 0xA000:x} t later\t[other]")
    for _ in range(4):
        data.sample(7, MODULES + 0xA010)
    Path("kallsyms").write_text("\n".join(symbols) + "\n")
    found = rows(data.write(), "--kallsyms", "kallsyms")
    assert {row["sym"]: row["samples"] for row in found} == {
        "function0": 1,
        "function1": 2,
        "function2": 3,
        "[unknown]": 4,
    }


def test_a_bpf_program_that_was_loaded_earlier_has_its_name(work):
    need_root()
    listed = run(work, "load-filter", "grep", "bpf_prog_.*_multiply", "/proc/kallsyms", status=None)
    if listed.returncode:
        pytest.skip("this kernel compiles no BPF programs, or does not list them")
    run(work, "load-filter", HOTLINE, "record", work, "run-filter")
    assert rows()[0]["sym"] == listed.stdout.split()[2]


def test_a_sample_without_user_registers_is_cut_only_in_entry_code(program):
    data = Profile(program, Event(sample_type=USUAL | REGS_USER | STACK_USER, regs_mask=0xFF0FFF))
    data.sample(7, TEXT, chain=[KERNEL, TEXT])
    # A thread late in its exit has no user frames, and a kernel thread never has.
    for _ in range(2):
        data.sample(7, TEXT, chain=[KERNEL, *range(TEXT, TEXT + 5)])
    for _ in range(4):
        data.sample(2, TEXT, chain=[KERNEL, TEXT])
    assert report(data.write())["quality"]["cut_stacks"] == 1
