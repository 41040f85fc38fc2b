"""Runs each cmocka program."""

from pathlib import Path

import pytest

from support import BUILD, run

PROGRAMS = sorted(source.stem for source in Path(__file__).parent.glob("test_*.c"))


@pytest.mark.threads
@pytest.mark.parametrize("program", PROGRAMS)
def test_program(program):
    assert "PASSED" in run(BUILD / "tests" / program).stderr
