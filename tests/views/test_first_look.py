"""The first look at a real recording must answer: which of my functions, and which line?"""

import json
import os
import re
import shutil
import time
from pathlib import Path

import pytest

from support import build_program, hotline, need, rows, run
from support.runtimes import hot_line
from support.stalls import HUGE_RING

HERE = Path(__file__).parent


def record(*command, data="perf.data"):
    need(command[0])
    hotline("record", *HUGE_RING, "-o", data, "--", *command)


def report_rows(*flags):
    """The names in the text report, from the top."""
    return re.findall(r"^ .*% .*\[[.k]\] (.*)$", hotline("report", *flags).stdout, re.M)


def hottest_line(function):
    return re.search(r"Hottest lines:\n.*%  (\S+)", hotline("annotate", function).stdout)[1]


@pytest.mark.once
@pytest.mark.runtimes
@pytest.mark.parametrize(
    ("command", "source", "function"),
    [
        ("/usr/bin/python3", "planted.py", "checksum"),
        ("node", "planted.js", "checksum"),
        ("java", "Planted.java", "Planted.checksum"),
        ("ruby", "planted.rb", "Formatter#checksum"),
        ("php", "planted.php", "checksum"),
    ],
)
def test_the_first_row_is_the_planted_function_and_annotate_has_its_line(command, source, function):
    if command == "java":
        need("javac")
        run("javac", "-d", ".", HERE / source)
        record("java", "Planted")
    else:
        record(command, HERE / source)
    assert report_rows()[0] == function
    assert hottest_line(function) == hot_line(HERE / source)
    lines = rows("perf.data", "--frames", "program", "-s", "srcline")
    assert lines[0]["srcline"] == hot_line(HERE / source)


def test_an_interpreted_function_can_be_named():
    record("/usr/bin/python3", HERE / "two_functions.py", 4, 4)
    assert hottest_line("compute_tax") == hot_line(HERE / "two_functions.py")
    every, chosen = (rows("perf.data", *flags) for flags in ([], ["-S", "compute_tax"]))
    assert 0.25 < sum(r["samples"] for r in chosen) / sum(r["samples"] for r in every) < 0.7


@pytest.mark.once
def test_annotate_says_that_a_script_was_edited():
    shutil.copy(HERE / "two_functions.py", "edited.py")
    os.utime("edited.py", (0, time.time() - 60))
    record("/usr/bin/python3", "edited.py", 1, 0)
    assert "newer" not in hotline("annotate", "compute_tax").stdout
    os.utime("edited.py", (0, time.time() + 60))
    assert "edited.py is newer than the recording" in hotline("annotate", "compute_tax").stdout


@pytest.mark.once
def test_diff_fails_a_python_function_that_got_slower():
    for name, tax in (("before", 1), ("after", 4)):
        record("/usr/bin/python3", HERE / "two_functions.py", tax, 4, data=name)
    flags = ["--shares", "--fail-above", "30"]
    assert "compute_tax is " in hotline("diff", "before", "after", *flags, status=1).stderr


@pytest.mark.once
def test_diff_finds_a_javascript_function_whose_line_moved():
    for name, heading in (("before", ""), ("after", "// Two more\n// lines.\n")):
        Path("routes.js").write_text(heading + (HERE / "routes.js").read_text())
        record("node", "routes.js", data=name)
    found = json.loads(hotline("diff", "--json", "before", "after").stdout)["rows"]
    large = {row["sym"]: row for row in found if row["before"]["percent"] > 15}
    assert large["(anonymous routes.js:9:11)"]["after"]["percent"] > 15
    assert "(anonymous routes.js:7:11)" not in large


@pytest.mark.sweep
def test_a_long_template_keeps_its_own_name():
    record(build_program("regex", "-O1", "-g", HERE / "regex.cc", compiler="g++"))
    assert any(name.endswith("::_M_dfs") for name in report_rows()[:5])


def test_stripped_code_has_a_row_for_each_function():
    Path("two.c").write_text(
        "volatile long sum;\n"
        "__attribute__((noinline)) void heavy(void) { for (int i = 0; i < 3000; i++) sum += i; }\n"
        "__attribute__((noinline)) void light(void) { for (int i = 0; i < 1000; i++) sum -= i; }\n"
        "int main(void) { for (int i = 0; i < 50000; i++) { heavy(); light(); } }\n"
    )
    program = build_program("two", "-O1", "two.c")
    symbols = re.findall(r"^0*(\w+) 0*(\w+) T (\w+)$", run("nm", "-S", program).stdout, re.M)
    starts = {name: f"two@0x{start}" for start, _, name in symbols}
    (heavy_end,) = [
        int(start, 16) + int(size, 16) for start, size, name in symbols if name == "heavy"
    ]
    run("strip", program)
    record(shutil.which(program))

    assert report_rows()[:2] == [starts["heavy"], starts["light"]]
    listing = hotline("annotate", starts["heavy"]).stdout
    assert re.search(rf" {heavy_end - 1:x}:  ret\n$", listing) and "%" in listing
    lines = hotline("report", "-s", "srcline", "--no-children").stdout
    assert f"{starts['heavy']}+0x" in lines and "??:0" not in lines
    # Scripts get the rows that they always got.
    assert rows()[0]["sym"] == "[unknown]" == report_rows("--no-children")[0]
    assert rows("perf.data", "-s", "srcline")[0]["srcline"] == "??:0"
