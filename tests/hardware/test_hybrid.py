"""A hybrid CPU's events for each kind of core are read as one."""

import json
import re

import pytest

from support import CORPUS, folded, hotline, need_corpus, report
from support.made_up import Profile
from support.perfdata import Event

BIG, SMALL = 4 << 32, 8 << 32


def write(program, path="perf.data", on_small=60, names=("cpu_core/cycles/u", "cpu_atom/cycles/u")):
    big, small = Event(names[0], type=0, config=BIG), Event(names[1], type=0, config=SMALL)
    data = Profile(program, big, small)
    data.run("main a", 400).run("main a", 100, event=1).run("main b", on_small, event=1)
    return data.write(path)


@pytest.mark.parametrize(
    "names",
    [
        ("cpu_core/cycles/u", "cpu_atom/cycles/u"),
        ("cpu_core/cycles:u/", "cpu_atom/cycles:u/"),
        ("armv8_cortex_a76/cycles/", "armv8_cortex_a55/cycles/"),
        ("work", "work"),
    ],
)
def test_an_export_has_the_work_of_every_core(program, names):
    stacks = folded(write(program, names=names))
    assert stacks == {("app", "main", "a"): 500, ("app", "main", "b"): 60}


def test_report_has_one_table_and_annotate_every_sample(program):
    write(program)
    text = hotline("report", "--stdio", "-n", "-g", "none", "--no-children").stdout
    assert re.findall(r"(?m)^ +[\d.]+% +(\d+) ", text) == ["500", "60"]
    assert "cycles:u" in text
    functions = json.loads(hotline("annotate", "--json", "a").stdout)["functions"]
    assert [function["samples"] for function in functions] == [500]


def test_diff_sees_a_change_on_the_small_cores(program):
    files = write(program, "before.data"), write(program, "after.data", on_small=600)
    first = json.loads(hotline("diff", "--json", *files).stdout)["rows"][0]
    assert (first["sym"], first["verdict"]) == ("b", "slower")


def test_each_kind_of_core_can_still_be_seen(program):
    write(program)
    for name in ("cpu_atom/cycles/", "cpu_atom/cycles/u"):
        assert folded("perf.data", "-e", name).total() == 160
    assert folded("perf.data", "-e", "cycles").total() == 560
    expected = {"cpu_core/cycles/u": 400, "cpu_atom/cycles/u": 160}
    assert {event["name"]: event["samples"] for event in report()["events"]} == expected
    lines = hotline("script", "-G", "-F", "event").stdout
    assert {name: lines.count(name) for name in expected} == expected


def test_different_events_stay_apart(program):
    write(program, names=("cpu_core/cycles/", "cpu_atom/instructions/"))
    assert folded().total() == 400


def test_a_public_recording_of_a_hybrid_cpu():
    need_corpus()
    events = report(CORPUS / "perf-data" / "q-hybrid.data", "-e", "cycles")["events"]
    assert [event["samples"] for event in events] == [7]


@pytest.mark.once
def test_a_recorded_thread_is_followed_across_the_cores(machine, work):
    machine.hotline("record", work, "cores", *machine.make_hybrid())
    assert {"on_big_core", "on_small_core"} <= {frame for stack in folded() for frame in stack}
