"""Stacks through generated code that its runtime describes only later."""

import subprocess
from pathlib import Path

import pytest

from support import HOTLINE, ROOT, background, build_program, folded, in_order, report, share
from support.recording import (
    FAST,
    SOURCES,
    is_recorded,
    perf_script,
    record,
    spinning,
    summary,
    wait_until,
)

LIBRARY = ROOT / "lib" / "jitdump"


@pytest.fixture(scope="module")
def late_jit(tmp_path_factory):
    flags = ("-O2", "-D_GNU_SOURCE", "-pthread", "-I", LIBRARY, *LIBRARY.glob("*.c"))
    return build_program(tmp_path_factory.mktemp("late") / "jit", *flags, SOURCES / "late_jit.c")


def check_stacks(samples):
    """They are whole without the dump."""
    for dump in Path().glob("jit-*.dump"):
        dump.unlink()
    whole = share(
        folded(),
        lambda stack: in_order(stack, "_start", "main", "run_then_describe", "generated", "spin"),
        among=spinning,
    )
    assert whole >= 0.99
    assert len(perf_script()) == samples


def test_a_short_wait_lets_the_recorder_finish_the_stacks(late_jit):
    samples = record(late_jit, 100, 5).samples
    check_stacks(samples)
    assert Path("perf.data").stat().st_size / samples < 1000


def record_until_stacks_are_left(*program):
    command = (HOTLINE, "record", *FAST, *program, 1, 0)
    with background(*command, stderr=subprocess.PIPE, text=True) as recorder:
        try:
            wait_until(lambda: is_recorded("bytes of the stack"))
        finally:
            Path("enough").touch()
        errors = recorder.communicate(timeout=60)[1]
    assert recorder.returncode == 0 and "left for the report" in errors
    return errors


def test_the_recorder_foresees_the_stacks_that_stay_cut(late_jit):
    said = summary(record_until_stacks_are_left("env", "NO_CFI=1", late_jit))
    cut_percent = 100 * report()["quality"]["cut_stacks"] / said.samples
    assert cut_percent > 10
    assert said.cut_percent == pytest.approx(cut_percent, abs=0.06)


def test_the_report_finishes_what_the_recorder_could_not(late_jit):
    errors = record_until_stacks_are_left(late_jit)
    assert summary(errors).cut_percent < 2
    check_stacks(summary(errors).samples)
    assert report()["quality"]["cut_stacks"] < 0.02 * summary(errors).samples


def test_raw_stacks_carry_their_functions(late_jit):
    check_stacks(record("--call-graph", "dwarf", late_jit, 10, 10).samples)
