"""Recording with counters that this machine need not have."""

import re
from pathlib import Path

import pytest

from support import build_program, hotline, need_root, report

# A sanitizer's library has to be loaded first.
pytestmark = pytest.mark.once

MEM_LOADS = {"mem_loads": "event=0xcd,umask=0x1", "mem_loads_aux": "event=0x03,umask=0x82"}


def samples_by_event():
    return {event["name"]: event["samples"] for event in report()["events"]}


def test_switches_are_kept_once_on_every_kind_of_core(machine, work):
    cores = machine.make_hybrid()
    events = ("-e", "cycles,instructions", "--switch-events", "--sample-cpu")
    machine.hotline("record", *events, work, "cores", *cores)
    text = hotline("script", "--show-switch-events", "--ns").stdout
    switches = [line for line in text.splitlines() if "SWITCH OUT" in line]
    assert {int(re.search(r"\[(\d+)\]", line)[1]) for line in switches} >= set(cores)
    directions = re.findall(r"SWITCH (IN|OUT)", text)
    assert all(one != other for one, other in zip(directions, directions[1:], strict=False))


def test_one_kind_of_core_is_blamed_for_the_time_that_is_missing(machine, work):
    cores = machine.make_hybrid()
    errors = machine.hotline("record", "-e", "cpu_core/cycles/", work, "cores", *cores).stderr
    assert "counts on only one kind of core" in errors
    assert "account for" not in machine.hotline("record", work, "cores", *cores).stderr


def test_a_vendor_name_counts_on_each_kind_of_core_that_has_it(machine):
    machine.make_hybrid()
    build_program("libpfm.so.4", "-shared", "-fPIC", Path(__file__).with_name("vendor_names.c"))
    machine.env["LD_LIBRARY_PATH"] = Path.cwd()
    errors = machine.hotline("record", "-v", "-e", "both.any,big.any", "true").stderr
    assert re.findall(r"(\S+/)u?: type (\d+), config (\w+)", errors) == [
        ("cpu_core/both.any/", "4", "0x11"),
        ("cpu_atom/both.any/", "80", "0x22"),
        ("cpu_core/big.any/", "4", "0x11"),
    ]


@pytest.mark.parametrize("clock", ["real", "boot", "tai"])
def test_a_clock_that_counters_refuse_is_named(machine, clock):
    machine.make_hybrid()
    errors = machine.hotline("record", "-k", clock, "true").stderr
    assert "only with -k mono or raw" in errors and "no hardware counters" not in errors
    assert len(samples_by_event()) == 1
    errors = machine.hotline("record", "-k", clock, "-e", "cycles", "true", status=1).stderr
    assert "NMI; use -k mono or raw" in errors


@pytest.mark.parametrize("level", [3, 4])
def test_the_levels_of_debian_and_ubuntu_are_not_taken_for_selinux(machine, level):
    cap_perfmon = 1 << 38
    machine.file("/proc/sys/kernel/perf_event_paranoid", level)
    machine.file("/proc/self/status", f"Name:\thotline\nCapEff:\t{cap_perfmon:016x}")
    machine.env["SIMULATED_DENIAL"] = 1
    errors = machine.hotline("record", "true", status=1).stderr
    assert f"perf_event_paranoid is {level}" in errors and "CAP_SYS_ADMIN" in errors
    assert "SELinux" not in errors


def test_the_real_kernel_refuses_those_clocks_for_a_tracepoint():
    need_root()
    errors = hotline("record", "-k", "real", "-e", "sched:sched_switch", "true", status=1).stderr
    assert "use -k mono or raw" in errors


@pytest.mark.parametrize(
    "events",
    [
        "cpu/mem-loads/P",
        "cycles,mem-loads:uD,{instructions,cs}",
        "{cycles,cpu/event=0xcd,umask=1/}",
        "{cpu/mem-loads-aux/,cpu/mem-loads/}",
    ],
)
def test_sampled_loads_get_their_auxiliary_event(machine, work, events):
    machine.pmu("cpu", 4, **MEM_LOADS)
    machine.hotline("record", "-d", "-e", events, work, "cores", 0, 0)
    samples = samples_by_event()
    assert sum("mem-loads-aux" in name for name in samples) == 1
    assert any(n for name, n in samples.items() if re.search("mem-loads(?!-)|0xcd", name))


def test_modules_are_described_without_overlaps(machine):
    need_root()
    machine.file(
        "/proc/modules",
        "second 65536 0 - Live 0xffffffffc0104000\nfirst 65536 0 - Live 0xffffffffc0100000",
    )
    machine.hotline("record", "true")
    text = hotline("script", "--show-mmap-events").stdout
    assert "0xffffffffc0100000(0x4000)" in text and "0xffffffffc0104000(0x10000)" in text
