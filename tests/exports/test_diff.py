import json
import random
from pathlib import Path

import pytest

from support import build_program, hotline
from support.made_up import Profile, Program
from support.perfdata import Event


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Two builds, with other file names and other addresses."""
    folder = tmp_path_factory.mktemp("diff")
    names = ["main", "a", "b", "c", "d"]
    return Program(folder / "old", names), Program(folder / "new", ["e", *reversed(names)])


def write_runs(programs, before, after, period=10**6):
    for program, counts, name in zip(programs, (before, after), ("before", "after"), strict=True):
        profile = Profile(program)
        for function, count in counts.items():
            profile.run(["main", function], count, period=period if name == "after" else 10**6)
        profile.write(name)


def changes(*arguments):
    result = json.loads(hotline("diff", "--json", "before", "after", *arguments).stdout)
    return {row["sym"]: row["change_percent"] for row in result["rows"] if row["significant"]}


USUAL = {"a": 1200, "b": 1000, "c": 800}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (USUAL, {"a": 1230, "b": 980, "c": 815}, {}),
        (USUAL, {"a": 1200, "b": 1300, "c": 800}, {"b": 30}),
        (USUAL, {"a": 600, "b": 1000, "c": 800}, {"a": -50}),
        (USUAL, {"a": 1560, "b": 1300, "c": 1040}, {}),  # The machine was slower.
        (USUAL, {**USUAL, "e": 200}, {"e": None}),
        (USUAL, {**USUAL, "e": 5}, {}),
        ({"a": 1000, "b": 5}, {"a": 1300, "b": 6}, {"a": 30}),
        ({"a": 1000, "b": 5}, {"a": 1100, "b": 6}, {}),
    ],
)
def test_verdicts(programs, before, after, expected):
    write_runs(programs, before, after)
    assert changes() == expected


def test_another_sampling_rate_is_no_change(programs):
    write_runs(programs, USUAL, {"a": 600, "b": 750, "c": 400}, period=2 * 10**6)
    assert changes() == {"b": 50}


def test_runs_of_other_lengths_compare_by_share(programs):
    write_runs(programs, USUAL, {"a": 400, "b": 700, "c": 270})
    assert changes("--shares")["b"] > 40


@pytest.mark.once
def test_random_samples_of_one_profile_raise_few_alarms(programs):
    choose = random.Random(4)
    alarms = 0
    for _ in range(20):
        runs = [choose.choices("abcd", [50, 30, 15, 5], k=600) for _ in range(2)]
        write_runs(programs, *({name: run.count(name) for name in "abcd"} for run in runs))
        alarms += bool(changes())
    assert alarms <= 1


def test_text_graph_and_status(programs):
    write_runs(programs, USUAL, {"a": 1200, "b": 1300, "c": 800})
    result = hotline("diff", "before", "after", "--fail-above", "20", status=1)
    assert "   33.33%    39.39%     +30.0%  slower   b\n" in result.stdout
    assert "+0.0%  noise    a\n" in result.stdout and "b is 30.0% slower" in result.stderr
    hotline("diff", "before", "after", "--fail-above", "40", "-o", "diff.svg")
    graph = Path("diff.svg").read_text()
    assert "b (1300 samples, 39.39%, +30.0%)" in graph and "+0.0% within noise" in graph


def test_a_single_file_is_the_later_run(programs):
    write_runs(programs, {"a": 1}, {"a": 2})
    Path("before").rename("perf.data.old")
    result = json.loads(hotline("diff", "after", "-o", "-", "--json").stdout)
    assert (result["before"]["file"], result["after"]["file"]) == ("perf.data.old", "after")


def test_what_cannot_be_compared_is_refused(programs):
    Profile(programs[0]).run("a").write("before")
    Profile(programs[0], Event("faults", config=2)).run("a").write("after")
    Profile(programs[0]).write("none")
    assert "cannot be compared" in hotline("diff", "before", "after", status=1).stderr
    assert "none has no samples" in hotline("diff", "before", "none", status=1).stderr


@pytest.mark.once
def test_a_real_function_made_slower_is_found():
    program = build_program("paced", "-O2", Path(__file__).with_name("paced.c"))
    for name, percent in (("before", 100), ("after", 100), ("slower", 250)):
        hotline("record", "-q", "-e", "cpu-clock:u", "-F", "9000", "-o", name, program, percent)
    # One pair of equal runs in a hundred may get a mark, but not for a change of this size.
    hotline("diff", "before", "after", "--shares", "--fail-above", "50")
    Path("slower").rename("after")
    found = changes("--shares")
    assert 20 < found["parse"] < 100 and found["check"] < 0  # 40% of the run becomes 62%.
