"""Advice never names what is already so."""

import shutil
from pathlib import Path

import pytest

from support import HOTLINE, ROOT, build_program, hotline, need, need_root, report, run
from support.binaries import SOURCES, build

pytestmark = pytest.mark.once

EVENT = ("-e", "cpu-clock:u")


@pytest.fixture(scope="module")
def generator(tmp_path_factory):
    """With "replace", it runs generated code that nothing names."""
    return build(tmp_path_factory.mktemp("advice") / "program", source="unusual_memory.c")


@pytest.mark.parametrize(
    ("name", "flags", "wanted"),
    [
        ("julia", (), "did not get the request"),
        ("julia", ("--no-jit",), "record without --no-jit"),
        ("python3", (), "must describe its code"),
        ("python3", ("--jit-switches",), "did not get the request"),
        ("libjvm", ("--jit-switches",), "did not get the request"),
    ],
)
def test_unnamed_code(generator, name, flags, wanted):
    hotline("record", *EVENT, *flags, "./" + shutil.copy(generator, name), "replace")
    (warning,) = [text for text in report()["warnings"] if "nothing names" in text]
    assert wanted in warning
    assert "hotline record" not in warning and "--jit-switches" not in warning


def test_root_is_not_told_to_be_root():
    need_root()
    need("setpriv")
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2:
        pytest.skip("everybody may observe the kernel")
    bare_root = ("setpriv", "--bounding-set=-all", HOTLINE)
    for command in (("stat", "-e", "cs:k"), ("record", "-e", "cs")):
        errors = run(*bare_root, *command, "true", status=None).stderr
        assert "with CAP_" in errors and "as root" not in errors
    assert "as root" not in run(*bare_root, "doctor", status=None).stdout


def test_a_period_is_not_changed_with_the_flag_for_frequencies():
    storm = build_program("storm", "-O1", "-pthread", ROOT / "tests" / "record" / "storm.c")
    errors = hotline("record", "-e", "cpu-clock", "-c", 2000000, storm, "threads", 1000).stderr
    assert "lower -c" in errors and "-F" not in errors


def test_annotate():
    source = Path(shutil.copy(SOURCES / "program.c", "."))
    program = build_program("program", "-O2", "-g", source)
    hotline("record", *EVENT, program)
    source.unlink()

    def advises(flag, *arguments):
        result = hotline("annotate", "--stdio", *arguments, status=None)
        return flag in result.stdout + result.stderr

    assert advises("--source-dir", "hot") and not advises("--source-dir", "hot", "--source-dir=.")
    assert advises("--frames", "absent") and not advises("--frames", "absent", "--frames=program")
    program.unlink()
    assert advises("--symfs", "hot") and not advises("--symfs", "hot", "--symfs=.")
    assert not advises("build with -g", "hot")
