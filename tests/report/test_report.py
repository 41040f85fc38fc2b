"""`report` and `export -f folded` on recordings whose contents are known exactly."""

import os
import random
import re
import subprocess
from pathlib import Path

import pytest

from support import HOTLINE, folded, hotline, report, rows, run
from support.made_up import HOSTILE, TEXT, Profile, Program, usual_profile
from support.perfdata import KERNEL, USER, USUAL, WEIGHT, Event, Recording


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(
        tmp_path_factory.mktemp("report") / "app", ["main", "a", "b", "c", "leaf", HOSTILE]
    )


@pytest.fixture
def usual(program):
    usual_profile(program).write()


def samples_by(key, *arguments, member="samples"):
    return {row[key]: row[member] for row in rows("perf.data", "-s", key, *arguments)}


def text(*arguments):
    return hotline("report", "--stdio", *arguments).stdout


def test_json_has_the_promised_shape(usual):
    result = report()
    assert result["schema"] == 1 and result["warnings"] == []
    assert result["quality"] == {
        "lost_samples": 0,
        "unnamed_samples": 0,
        "cut_stacks": 5,
        "unread_stacks": 0,
        "recovered": False,
    }
    (event,) = result["events"]
    assert (event["name"], event["samples"], event["period"]) == ("cpu-clock", 100, 10**8)
    first = {"comm": "app", "dso": "app", "sym": "leaf", "samples": 55, "period": 55 * 10**6}
    assert event["rows"][0] == first
    assert [row["samples"] for row in event["rows"]] == [55, 20, 15, 10]


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("comm", {"app": 70, "worker": 20, "other": 10}),
        ("pid", {7: 90, 9: 10}),
        ("tid", {7: 70, 8: 20, 9: 10}),
        ("cpu", {0: 80, 1: 20}),
        ("dso", {"app": 100}),
        ("sym", {"leaf": 75, "b": 15, "c": 10}),
        ("srcline", {"app.c:41": 65, "app.c:42": 10, "app.c:21": 15, "app.c:31": 10}),
        ("srcfile", {"app.c": 100}),
    ],
)
def test_sort_keys(usual, key, expected):
    assert samples_by(key) == expected


def test_inclusive_cost_counts_recursion_once(usual):
    totals = samples_by("sym", "--children", member="total_samples")
    assert totals == {"main": 95, "leaf": 75, "a": 50, "b": 35, "c": 15}


@pytest.mark.parametrize(
    ("arguments", "samples"),
    [
        (["--comms", "worker,other"], 30),
        (["--pid", "9"], 10),
        (["--tid", "8-9"], 30),
        (["-C", "1"], 20),
        (["--symbols", "b,c"], 25),
        (["-d", "app", "-c", "app"], 70),
        (["--dsos", "ap"], 0),
        (["--time", "1.010,1.019"], 10),
        (["--time", ",1.004 1.098,"], 7),
    ],
)
def test_filters(usual, arguments, samples):
    (event,) = report("perf.data", *arguments)["events"]
    assert event["samples"] == sum(row["samples"] for row in event["rows"]) == samples


def test_filtered_percentages_are_absolute_unless_asked(usual):
    assert re.search(r"15\.00%.*\] b", text("--no-children", "-S", "b"))
    assert re.search(r"100\.00%.*\] b", text("--no-children", "-S", "b", "--percentage=relative"))


def test_default_text_has_a_table_and_one_graph(usual):
    lines = text("-s", "sym", "-n").splitlines()
    assert "    75.00%    75.00%            75  [.] leaf" in lines
    assert "# Samples with a cut stack: 5 (5.00%)" in lines
    start = lines.index("|--95.00%--main")
    assert lines[start + 1 : start + 11] == [
        "| |--50.00%--a",
        "| |  --50.00%--leaf",
        "| |--35.00%--b",
        "| |  --20.00%--b",
        "| |  --20.00%--b",
        "| |  --20.00%--leaf",
        "| `--10.00%--c",
        "`--5.00%--[cut]",
        "   --5.00%--c",
        "   --5.00%--leaf",
    ]


def test_caller_and_callee_graphs(usual):
    common = ("-q", "-s", "sym", "--percent-limit")
    callers = text(*common, "70", "--no-children", "-g", "folded,0,callee,count")
    assert callers.split("\n")[1:4] == ["50 leaf;a;main", "20 leaf;b;b;b;main", "5 leaf;c;[cut]"]
    callees = text(*common, "90", "--children", "-g", "folded,16,caller,count")
    assert callees.split("\n")[1:4] == ["50 main;a;leaf", "20 main;b;b;b;leaf", ""]
    assert "`--28.57%--b" not in text("-g", "graph") and "--57.14%--b" in text(
        "-s", "sym", "-g", "fractal"
    )


def test_percent_limit_and_separator(usual):
    table = text("-q", "--no-children", "-n", "-t", ",", "--percent-limit", "15")
    assert table.split() == [
        "55.00%,55,app,app,[.]", "leaf", "20.00%,20,worker,app,[.]", "leaf",
        "15.00%,15,app,app,[.]", "b",
    ]  # fmt: skip


def test_folded(usual):
    assert hotline("export", "-f", "folded").stdout.splitlines() == [
        "app;[cut];c;leaf 5",
        "app;main;a;leaf 50",
        "app;main;b 15",
        "other;main;c 10",
        "worker;main;b;b;b;leaf 20",
    ]
    assert folded("perf.data", "--weight", "period")["other", "main", "c"] == 10**7


def test_events_stay_apart_and_inputs_merge(program):
    profile = Profile(program, Event("idle"), Event("cycles:u"), Event("faults"))
    profile.run("a", 3, event=1).run("b", 2, event=2).write()
    assert [event["samples"] for event in report()["events"]] == [0, 3, 2]
    assert folded() == folded("perf.data", "-e", "cycles") == {("app", "a"): 3}
    assert folded("perf.data", "-i", "perf.data", "-e", "faults") == {("app", "b"): 4}
    assert "no event 'x'" in hotline("report", "-e", "x", status=1).stderr


def test_weights_are_summed(program):
    profile = Profile(program, Event(sample_type=USUAL | WEIGHT))
    profile.run("a", 3, weight=10).run("b", 1, weight=90).write()
    assert samples_by("sym", member="weight") == {"a": 30, "b": 90}
    assert re.search(r"75\.00% +25\.00% +\[\.\] a", text("-s", "sym,type"))


def test_a_chain_of_frame_pointers_is_cut_unless_it_reaches_a_root(program):
    data = Recording()
    data.comm(7, "app")
    data.mmap(7, TEXT, 0x1000, program.path, offset=0x1000, build_id=program.build_id)
    for names in (["leaf", "main"], ["leaf", "a"]):
        chain = [program.address(name) for name in names]
        data.sample(7, chain[0], chain=[USER, *chain])
    data.sample(7, 2**64 - 4096, chain=[KERNEL, 2**64 - 4096])
    data.write()
    expected = {("app", "main", "leaf"), ("app", "[cut]", "a", "leaf"), ("app", "[unknown]")}
    assert set(folded()) == expected


def test_a_return_address_belongs_to_the_call_before_it(program):
    profile = Profile(program)
    leaf, start_of_b = program.address("leaf"), program.address("b") - 8
    profile.sample(7, leaf, chain=[USER, leaf, start_of_b])
    profile.sample(7, leaf, chain=[USER, leaf, USER, start_of_b])  # as a signal leaves it
    profile.write()
    assert folded() == {("app", "a", "leaf"): 1, ("app", "b", "leaf"): 1}


def test_hostile_names_stay_text(program):
    profile = Profile(program)
    profile.start(9, b"\x1b]0;x\x07;")
    profile.run(["main", HOSTILE], pid=9).write()
    assert rows()[0]["sym"] == HOSTILE.decode(errors="replace")
    for command in (["report"], ["report", "-g"], ["report", "-t,"], ["export", "-f", "folded"]):
        output = hotline(*command, text=False).stdout.decode()
        assert "</script>" in output and not re.search(r"[\x00-\x09\x0b-\x1f]", output)
    assert [len(stack) for stack in folded()] == [3]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    names = ["main", *(f"function_{n}" for n in range(300))]
    profile = Profile(Program(folder / "app", names))
    choose = random.Random(1)
    for pid in range(20, 30):
        profile.start(pid, f"app{pid % 3}")
    for _ in range(6000):
        tail = [choose.choice(names[: 2 + 5 * depth]) for depth in range(choose.randrange(1, 50))]
        profile.run(names[:60] + tail, pid=choose.randrange(20, 30))
    return profile.write(folder / "perf.data")


def test_default_text_is_short_and_says_what_it_left_out(large):
    output = text("-i", large)
    assert len(output.splitlines()) < 250
    assert "more rows are left out" in output and "more frames" in output
    assert re.search(r"Calls under [\d.]+% are left out", output)
    assert text("-i", large, "--percent-limit", "0").count("[.]") == len(rows(large, "--children"))


@pytest.mark.threads
@pytest.mark.parametrize(
    "command",
    [
        "report",
        "report -g callee -s pid,srcline",
        "report --json --children",
        "script",
        *(f"export -o - -f {name}" for name in ("folded", "svg", "pprof", "firefox", "speedscope")),
    ],
)
def test_output_does_not_depend_on_jobs(large, command):
    one, eight = (hotline(*command.split(), "-i", large, "--jobs", n, text=False) for n in (1, 8))
    assert one.stdout == eight.stdout and len(one.stdout) > 1000


def test_standard_input(usual):
    with open("perf.data", "rb") as file:
        assert report("-", stdin=file) == report()


def test_a_failed_write_is_an_error(usual):
    with open("/dev/full", "w") as full:
        result = hotline("report", stdout=full, status=1)
    assert result.stderr == "hotline: cannot write to standard output: No space left on device\n"


def test_a_closed_pipe_ends_it_quietly(large):
    result = run("sh", "-c", f"'{HOTLINE}' export -f folded -i '{large}' | head -n1")
    assert result.stdout.count("\n") == 1 and result.stderr == ""


@pytest.mark.once
@pytest.mark.parametrize("jobs", ["1", "3"])
def test_a_file_that_shrinks_is_named(large, jobs):
    Path("perf.data").write_bytes(large.read_bytes())
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([HOTLINE, "script", "--jobs", jobs], **pipes) as script:
        script.stdout.read(1)  # It now waits for us, with most samples still to decode.
        os.truncate("perf.data", 0)
        errors = script.communicate()[1].decode()
    assert script.returncode == 1 and re.fullmatch(r"hotline: \S+/perf.data shrank .*\n", errors)
