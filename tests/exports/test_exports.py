"""Real consumers read the exports, and find the right totals."""

import json
import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import ROOT, absent, folded, hotline, need, run
from support.made_up import HOSTILE, Profile, Program, usual_profile


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(
        tmp_path_factory.mktemp("exports") / "app", ["main", "a", "b", "c", "leaf", HOSTILE]
    )


@pytest.fixture
def usual(program):
    usual_profile(program).write()


def export(name, *arguments):
    return hotline("export", "-f", name, "-o", "-", *arguments, text=False).stdout


def pprof(*arguments):
    need("go")
    return run("go", "tool", "pprof", *arguments, "profile.pb.gz").stdout


def test_pprof(usual, program):
    assert "wrote profile.pb.gz" in hotline("export", "-f", "pprof").stderr
    top = pprof("-top", "-sample_index=samples")
    assert "100% of 100 total" in top
    found = re.findall(r"(?m)^ +(\d+) +\S+ +\S+ +(\d+) +\S+ +(\S+)$", top)
    assert {name: (int(own), int(total)) for own, total, name in found} == {
        "leaf": (75, 75),
        "b": (15, 35),
        "c": (10, 15),
        "a": (0, 50),
        "main": (0, 95),
        "[cut]": (0, 5),
    }
    assert re.search(r"10ms .* leaf \S*app\.c:42", pprof("-top", "-lines"))
    raw = pprof("-raw")
    assert program.build_id.hex() in raw
    assert "host:[builder] pid:[7] process:[app] thread:[worker] tid:[8]" in raw


def test_merged_inputs_add_up(usual):
    hotline("export", "-f", "pprof", "-i", "perf.data", "-i", "perf.data")
    assert "100% of 200ms total" in pprof("-top")


@pytest.mark.once
def test_speedscope_opens_it(usual):
    need("node", "chromium")
    if not (ROOT / "node_modules" / "speedscope").is_dir():
        absent("speedscope is not installed; run 'npm ci'")
    hotline("export", "-f", "speedscope")
    table = run(
        "node", Path(__file__).with_name("speedscope.mjs"), "profile.speedscope.json"
    ).stdout
    costs = {name: (total.split()[0], own.split()[0]) for total, own, name in json.loads(table)}
    assert costs["leaf"] == ("55.00ms", "55.00ms") and costs["main"] == ("65.00ms", "0.00ns")


def test_speedscope_has_every_sample_in_order(usual):
    data = json.loads(export("speedscope", "--weight", "samples"))
    names = [frame["name"] for frame in data["shared"]["frames"]]
    assert [(thread["name"], thread["endValue"]) for thread in data["profiles"]] == [
        ("app (7/7)", 70),
        ("worker (7/8)", 20),
        ("other (9/9)", 10),
    ]
    stacks = [" ".join(names[i] for i in stack) for stack in data["profiles"][0]["samples"]]
    assert stacks == ["main a leaf"] * 50 + ["main b"] * 15 + ["[cut] c leaf"] * 5


def test_firefox_has_every_stack_with_its_time(usual):
    stacks, times = Counter(), []
    for thread in json.loads(export("firefox"))["threads"]:
        for stack, time, _ in thread["samples"]["data"]:
            names = []
            while stack is not None:
                stack, frame = thread["stackTable"]["data"][stack]
                name = thread["stringTable"][thread["frameTable"]["data"][frame][0]]
                names.insert(0, name.removesuffix(" (in app)"))
            stacks[(thread["name"], *names)] += 1
            times.append(time)
    assert stacks == folded() and sorted(times) == list(range(100))


def boxes(svg):
    groups = ElementTree.fromstring(svg).findall("{*}g")
    return [(group.find("{*}title").text, group.find("{*}rect").attrib) for group in groups]


def test_svg_boxes_stand_on_their_callers(usual):
    found = dict(boxes(export("svg")))
    assert len(found) == 16
    caller, callee = found["a (50 samples, 50.00%)"], found["leaf (50 samples, 50.00%)"]
    assert (caller["x"], caller["width"]) == (callee["x"], callee["width"])
    assert int(callee["y"]) < int(caller["y"])
    assert float(found["b (15 samples, 15.00%)"]["x"]) == float(caller["x"]) + 590


def test_svg_leaves_out_rows_past_its_limit_and_says_so(program):
    Profile(program).run(["main"] + ["a"] * 398).write()
    graph = export("svg")
    assert len(boxes(graph)) == 400 and b"above row 400, are left out" in graph
    Profile(program).run(["main"] + ["a"] * 397).write()
    assert b"left out" not in export("svg")


def test_too_many_inputs_are_refused(usual):
    inputs = ["-iperf.data"] * 4097
    assert "at most 4096" in hotline("export", "-f", "folded", *inputs, status=1).stderr


def test_hostile_names_stay_text(program):
    Profile(program).run(["main", HOSTILE]).write()
    assert boxes(export("svg"))[-1][0].startswith('</script><b x="y">&\\x1b[2J;\\x0a\\xff')
    name = HOSTILE.decode(errors="replace")
    assert f"{name} (in app)" in json.loads(export("firefox"))["threads"][0]["stringTable"]
    assert name in [frame["name"] for frame in json.loads(export("speedscope"))["shared"]["frames"]]
    hotline("export", "-f", "pprof")
    assert "\\x1b[2J" in pprof("-top")


@pytest.mark.parametrize("name", ["svg", "pprof", "firefox", "speedscope"])
def test_a_recording_without_samples_exports(program, name):
    Profile(program).write()
    assert export(name)


def test_an_input_is_never_overwritten(usual):
    before = Path("perf.data").read_bytes()
    assert "is an input" in hotline("export", "-f", "svg", "-o", "./perf.data", status=1).stderr
    assert Path("perf.data").read_bytes() == before
