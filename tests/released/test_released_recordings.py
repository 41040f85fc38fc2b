"""A recording that a release made gives the same samples and names today."""

import json
import shutil
from pathlib import Path

import pytest

from support import folded, hotline, need, report, run
from support.java import HOT_FLAGS, system_jdk
from support.recording import serving
from support.runtimes import installed

pytestmark = pytest.mark.released

SCRIPT = ("script", "--ns", "-F", "comm,pid,tid,time,period,event,ip,sym,dso,srcline")
ROW = ("comm", "dso", "sym", "samples", "period")


def rows_by_event(result):
    return {
        event["name"]: sorted([row[member] for member in ROW] for row in event["rows"])
        for event in result["events"]
    }


def check_same(release, *functions):
    """Compares what scripts read. The `functions` must be there, so that it compares something."""
    for command in (SCRIPT, ("export", "-f", "folded")):
        assert hotline(*command).stdout.split("\n") == release.hotline(*command).stdout.split("\n")
    released = json.loads(release.hotline("report", "--json").stdout)
    today = report()
    assert rows_by_event(today) == rows_by_event(released)
    assert released["quality"].items() <= today["quality"].items()
    assert set(functions) <= {frame for stack in folded() for frame in stack}


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--call-graph=fp",
        "--call-graph=dwarf",
        "--call-graph=none",
        "--compression-level",
        "-e cpu-clock:u,page-faults -d --sample-cpu --switch-events",
    ],
)
def test_native(release, workload, flags):
    release.hotline("record", *flags.split(), workload, "threads", 100, 2)
    check_same(release, "spin")


@pytest.mark.parametrize(("mode", "function"), [("vdso", "read_clock"), ("kernel", "call_kernel")])
def test_names_outlive_the_program(release, workload, mode, function):
    program = Path(shutil.copy(workload, "program")).absolute()
    release.hotline("record", program, mode, 200)
    program.unlink()
    check_same(release, function)


def test_piped(release, workload):
    with open("perf.data", "wb") as output:
        release.hotline("record", "-o", "-", workload, "spin", 200, stdout=output)
    check_same(release, "main", "spin")
    piped = hotline(*SCRIPT, "-i", "-", input=Path("perf.data").read_bytes(), text=False)
    assert piped.stdout.decode() == release.hotline(*SCRIPT).stdout


def test_killed(release, workload):
    with serving(release.program, "record", "--no-jit", workload, "serve", 100) as server:
        server.work("spin")
        server.work_until_recorded()
        server.process.kill()
        server.process.wait()
    assert report()["quality"]["recovered"]
    check_same(release, "serve", "spin")


def test_node(release):
    need("node")
    release.hotline("record", "node", release.tests / "node" / "split.js", 500)
    check_same(release, "outer", "middle", "heavy")


def test_java(release):
    jdk = system_jdk()
    run(jdk / "bin/javac", "-d", ".", release.tests / "java" / "Hot.java")
    release.hotline("record", jdk / "bin/java", *HOT_FLAGS, "Hot", 500)
    check_same(release, "Hot.outer", "Hot.hot", "Hot.third")


def test_python(release):
    release.hotline("record", installed("python314"), release.tests / "runtimes" / "work.py")
    check_same(release, "outer", "middle", "hot_leaf")


@pytest.mark.parametrize("flags", ["", "-I 20"])
def test_counts(release, workload, flags):
    events = ("-e", "task-clock,page-faults")
    release.hotline("stat", "record", *events, *flags.split(), workload, "spin", 100)
    released = release.hotline("stat", "report", "-x,").stderr
    assert "task-clock" in released and "page-faults" in released
    assert hotline("stat", "report", "-x,").stderr == released
