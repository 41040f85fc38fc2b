"""What only the samples of real counters have: skid, exact addresses and changing periods."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from support import build_program, folded, hotline, need, report, rows, run
from support.made_up import START, TEXT, Profile
from support.perfdata import (
    EXACT_IP,
    EXCLUDE_KERNEL,
    FREQ,
    MODE_USER,
    PRECISE,
    REGS_USER,
    STACK_USER,
    USER,
    USUAL,
    Event,
    Recording,
)

KERNEL_TEXT = 0xFFFFFFFF81000000
SP_AND_IP = 0x180


def cycles(name="cycles", **fields):
    return Event(name, type=0, **fields)


@pytest.mark.parametrize(
    ("sampled", "interrupted", "stack"),
    [
        pytest.param("inner", "framed", [0, 0, 0, "in_outer", "in_start"], id="after the prologue"),
        pytest.param("inner", "leaf", ["in_inner", 0, 0, 0, "in_outer", "in_start"], id="callee"),
        pytest.param("in_inner", "in_outer", ["in_start"], id="after the return"),
    ],
)
def test_a_stack_that_was_copied_after_its_precise_sample(sampled, interrupted, stack):
    build_id = bytes(range(20))
    flags = ("-nostdlib", "-static", f"-Wl,-Ttext={TEXT:#x},--build-id=0x{build_id.hex()}")
    program = build_program("skid", *flags, Path(__file__).with_name("skid.s"))
    labels = {n: int(a, 16) for a, _, n in map(str.split, run("nm", program).stdout.splitlines())}
    run("strip", "-w", "-N", "in_*", "-N", "framed", program)
    raw = USUAL | REGS_USER | STACK_USER
    data = Recording(cycles(sample_type=raw, regs_mask=SP_AND_IP, flags=2 * PRECISE))
    data.comm(7, "app")
    data.mmap(7, TEXT, 0x1000, program, offset=TEXT - START, build_id=build_id)
    data.sample(
        7,
        labels[sampled],
        chain=[USER, labels[interrupted]],
        regs=[0x7FFF0000, labels[sampled]],
        stack=data.words([labels.get(word, 0) for word in stack] + [0] * 8),
    )
    assert folded(data.write()) == {("app", "_start", "outer", "inner"): 1}


def test_only_samples_that_are_not_exact_are_moved_back(program):
    data = Profile(program, cycles("cycles:p", flags=PRECISE))
    data.run("main a", 3).run("main a", 5, misc=MODE_USER | EXACT_IP).write()
    (function,) = json.loads(hotline("annotate", "--json", "--skid-correction").stdout)["functions"]
    found = {int(i["address"], 16): i["samples"] for i in function["instructions"] if i["samples"]}
    assert found == {program.address("a") - 1: 3, program.address("a"): 5}


def test_a_counter_for_user_space_skids_into_the_kernel(program):
    data = Profile(program, cycles("cycles:u", flags=EXCLUDE_KERNEL)).run("main a", 50)
    for _ in range(50):
        data.sample(7, KERNEL_TEXT, chain=[USER, program.address("a")], misc=MODE_USER)
    data.write()
    assert {row["dso"] for row in rows()} == {"app", "[kernel.kallsyms]"}
    assert not report()["warnings"]


def with_slow_start(program, tiny_samples, path="perf.data", name="cycles"):
    """`c` has many samples, but next to no cycles."""
    data = Profile(program, cycles(name, period=1000, flags=FREQ))
    data.run("main c", tiny_samples, period=1)
    return (
        data.run("main a", 300, period=3 * 10**6).run("main b", 100, period=3 * 10**6).write(path)
    )


def test_counting_samples_of_uneven_periods_is_pointed_out(program):
    with_slow_start(program, 400)
    counted = hotline("export", "-f", "folded")
    assert "app;main;c 400\n" in counted.stdout and "--weight period" in counted.stderr
    assert not hotline("export", "-f", "folded", "--weight", "period").stderr
    with_slow_start(program, 4)
    assert not hotline("export", "-f", "folded").stderr


def test_firefox_gets_the_shares_of_the_periods(program):
    with_slow_start(program, 400)
    (thread,) = json.loads(hotline("export", "-f", "firefox", "-o", "-").stdout)["threads"]
    frames = (thread["stackTable"]["data"][sample[0]][1] for sample in thread["samples"]["data"])
    names = Counter(thread["stringTable"][frame] for frame in frames)
    assert names == {"a (in app)": 600, "b (in app)": 200}


def test_diff_takes_tiny_periods_for_no_evidence(program):
    files = with_slow_start(program, 10, "before.data"), with_slow_start(program, 400, "after.data")
    found = json.loads(hotline("diff", "--json", "--fail-above", 10, *files).stdout)["rows"]
    assert [row["verdict"] for row in found] == ["noise"] * 3


def test_cycles_at_a_frequency_are_a_cpu_profile_for_pprof(program):
    need("go")
    hotline("export", "-f", "pprof", "-i", with_slow_start(program, 400, name="cpu-cycles:u"))
    raw = run("go", "tool", "pprof", "-raw", "profile.pb.gz").stdout
    assert "PeriodType: cpu nanoseconds\nPeriod: 1000000\n" in raw
    assert "samples/count cpu_cycles_u/count[dflt] cpu/nanoseconds\n" in raw
    values = re.findall(r"(?m)^ +(\d+) +\d+ +(\d+):", raw)
    assert {int(n): round(int(ns) / 10**6) for n, ns in values} == {400: 0, 300: 300, 100: 100}
