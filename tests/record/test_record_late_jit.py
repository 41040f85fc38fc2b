"""Stacks through generated code that its runtime describes only later."""

from pathlib import Path

import pytest

from support import ROOT, build_program, folded, hotline, in_order, report, share
from support.recording import FAST, SOURCES, perf_script, summary

LIBRARY = ROOT / "lib" / "jitdump"


@pytest.fixture(scope="module")
def late_jit(tmp_path_factory):
    flags = ("-O2", "-D_GNU_SOURCE", "-pthread", "-I", LIBRARY, *LIBRARY.glob("*.c"))
    return build_program(tmp_path_factory.mktemp("late") / "jit", *flags, SOURCES / "late_jit.c")


def record_and_check(*arguments):
    """Gives the closing line, if the stacks are whole without the dump."""
    errors = hotline("record", *FAST, *arguments).stderr
    for dump in Path().glob("jit-*.dump"):
        dump.unlink()
    whole = share(
        folded(),
        lambda stack: in_order(stack, "_start", "main", "run_then_describe", "generated", "spin"),
        among=lambda stack: "spin" in stack,
    )
    assert whole >= 0.99
    assert len(perf_script()) == summary(errors).samples
    return errors


def test_a_short_wait_lets_the_recorder_finish_the_stacks(late_jit):
    errors = record_and_check(late_jit, 100, 5)
    assert Path("perf.data").stat().st_size / summary(errors).samples < 1000


def test_the_report_finishes_what_the_recorder_could_not(late_jit):
    errors = record_and_check(late_jit, 1, 1000)
    assert "left for the report" in errors
    assert report()["quality"]["cut_stacks"] < 0.02 * summary(errors).samples


def test_raw_stacks_carry_their_functions(late_jit):
    record_and_check("--call-graph", "dwarf", late_jit, 2, 30)
