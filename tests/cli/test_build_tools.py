"""The scripts behind the Makefile."""

import shutil
import sys
from pathlib import Path

import pytest

from support import ROOT, need, run
from support.released import NO_HISTORY, RELEASES

pytestmark = pytest.mark.once

PROJECT = """
project('small')
if dependency('late', method: 'pkg-config', required: false).found()
  custom_target(output: 'found', command: ['touch', '@OUTPUT@'], build_by_default: true)
endif
"""


def test_a_library_installed_after_the_first_build_is_found():
    need("meson", "ninja", "pkg-config")
    Path("tools").mkdir()
    shutil.copy(ROOT / "tools" / "build.sh", "tools")
    Path("meson.build").write_text(PROJECT)
    machine = {"DPKG_ADMINDIR": Path.cwd(), "PKG_CONFIG_PATH": Path.cwd()}
    run("tools/build.sh", "default", env=machine)
    assert not Path("build/found").exists()

    Path("late.pc").write_text("Name: late\nDescription: none\nVersion: 1\n")
    while True:  # File times move in ticks.
        Path("status").touch()
        if Path("status").stat().st_mtime_ns > Path("build/build.ninja").stat().st_mtime_ns:
            break
    run("tools/build.sh", "default", env=machine)
    assert Path("build/found").exists()


def test_a_release_is_not_built_without_the_history():
    Path("tools").mkdir()
    shutil.copy(ROOT / "tools" / "build_release.sh", "tools")
    result = run("tools/build_release.sh", RELEASES[0], status=NO_HISTORY)
    assert f"history lacks release {RELEASES[0]}" in result.stderr


def test_no_results_are_a_failure():
    counted = run(sys.executable, ROOT / "tools" / "count_results.py", "absent", status=1)
    assert (counted.stdout, counted.stderr) == ("0 passed, 0 failed, 0 skipped\n", "")
