"""Recording on a kind of CPU for which src/arch has no folder."""

from pathlib import Path

import pytest

from support import build_program, folded, hotline, share
from support.binaries import build

# A sanitizer's library has to be loaded first.
pytestmark = pytest.mark.once


@pytest.fixture
def unknown_cpu():
    source = Path(__file__).with_name("unknown_cpu.c")
    return {"LD_PRELOAD": build_program("unknown_cpu.so", "-shared", "-fPIC", source)}


@pytest.mark.parametrize(
    "options", [(), ("--call-graph", "dwarf"), ("-e", "cpu-clock/call-graph=dwarf/")]
)
def test_unwinding_is_refused_with_the_way_out(unknown_cpu, options):
    message = hotline("record", *options, "touch", "ran", env=unknown_cpu, status=1).stderr
    assert "this kind of CPU" in message
    assert "--call-graph fp" in message and "--call-graph none" in message
    assert not Path("ran").exists() and not Path("perf.data").exists()


@pytest.mark.parametrize(("mode", "has_callers"), [("fp", True), ("none", False)])
def test_the_way_out_works(unknown_cpu, mode, has_callers):
    program = build("program", "-O0", "-fno-omit-frame-pointer", source="calls.c")
    hotline("record", "--call-graph", mode, program, env=unknown_cpu)
    expected = ("main", "outer", "inner") if has_callers else ("program", "inner")
    assert share(folded(), lambda stack: stack[-len(expected) :] == expected) > 0.8
