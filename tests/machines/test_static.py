"""The static program of each CPU names the code of every runtime that is read from outside."""

import functools
import shutil
from pathlib import Path

import pytest

from support import ROOT, in_order, need, run, share
from support.interpreters import plain_stacks

CALLS = ("outer", "middle", "hot")
JAVA = "java -XX:+UseSerialGC -Xbatch -XX:CompileCommand=dontinline,Work::* Work"
# The source, the command, and what the runtime puts before a function's name.
RUNTIMES = {
    "python": ("work.py", "/usr/bin/python3 -S work.py", ""),
    "node": ("work.js", "node work.js", ""),
    "java": ("Work.java", JAVA, "Work."),
    "ruby": ("work.rb", "ruby --disable-gems work.rb", "Object#"),
    "php": ("work.php", "php work.php", ""),
}


@functools.cache
def built(variant):
    run("make", "-C", ROOT, variant, timeout=3600)
    return ROOT / f"build-{variant}" / "hotline-static"


def prepare(variant, runtime):
    """The recorder's command. It is a copy, far from any agent."""
    source, command, _ = RUNTIMES[runtime]
    shutil.copy(Path(__file__).with_name("runtimes") / source, ".")
    if runtime == "java":
        run("javac", "-J-XX:TieredStopAtLevel=1", "--release", "11", source)
    shutil.copy(built(variant), "static")
    assert "no dynamic section" in run("readelf", "-d", "static").stdout
    return ("./static", "record", "-g", *command.split())


def check_names(runtime):
    calls = [RUNTIMES[runtime][2] + name for name in CALLS]
    stacks = plain_stacks()
    assert share(stacks, lambda s: in_order(s, *calls), lambda s: calls[-1] in s) >= 0.95


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_x86_64(runtime):
    need(RUNTIMES[runtime][1].split()[0])
    run(*prepare("static", runtime), "500")
    check_names(runtime)


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_arm64(arm64_timed, runtime):
    arm64_timed.run(*prepare("static-arm64", runtime), "400")
    check_names(runtime)
