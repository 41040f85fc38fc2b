"""`diff` finds a function again after it was inlined, cloned or moved."""

import json
from pathlib import Path

import pytest

from support import build_program, hotline
from support.made_up import Profile, Program
from support.made_up_runtime import RuntimeProfile


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    return [Program(tmp_path_factory.mktemp("matching") / "node", ["main", "interpret"])]


def samples(*arguments):
    """The samples of each row, before and after."""
    rows = json.loads(hotline("diff", "--json", "before", "after", *arguments).stdout)["rows"]
    return {row["sym"]: (row["before"]["samples"], row["after"]["samples"]) for row in rows}


def write_functions(runtime, path, functions):
    """Each function is a name, a first line and a number of samples."""
    profile = RuntimeProfile(runtime, {name: ("/srv/app.js", line) for name, line, _ in functions})
    for name, line, count in functions:
        profile.run(["main", f"{name}@{line}", "interpret"], count)
    profile.write(path)


def anonymous(line, count, column=9):
    return f"(anonymous app.js:{line}:{column})", line, count


def test_no_format_takes_other_inlining_for_a_change(runtime):
    functions = {"serve": ("app.js", 1), "price": ("app.js", 20)}
    for path, call in (("before", "serve@5> price@22>"), ("after", "serve@5>price@22")):
        profile = RuntimeProfile(runtime, functions)
        profile.run(f"main {call}", 900).run("main serve@6>", 600).write(path)
    assert samples() == {"price": (900, 900), "serve": (600, 600)}
    assert samples("--children") == {"price": (900, 900), "serve": (1500, 1500)}
    assert samples("--frames", "all") == {"price": (900, 0), "serve": (600, 1500)}
    output = {
        name: hotline("diff", "before", "after", "--fail-above=0", "--format", name).stdout
        for name in ("text", "svg", "html")
    }
    assert "+0.0%  noise    price\n" in output["text"]
    assert "price (900 samples, 60.00%, +0.0% within noise)" in output["svg"]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        pytest.param(
            [anonymous(3, 500), anonymous(5, 100)],
            [anonymous(5, 500), anonymous(7, 100)],
            {5: (500, 500), 7: (100, 100)},
            id="one takes the line of another",
        ),
        pytest.param(
            [anonymous(3, 200), ("named", 10, 50)],
            [anonymous(3, 200), anonymous(8, 600), ("named", 15, 50)],
            {3: (0, 200), 8: (200, 600)},
            id="it moved as far as its neighbour and got slower",
        ),
        pytest.param(
            [anonymous(3, 200, column=20)],
            [anonymous(2, 200), anonymous(4, 300, column=20)],
            {2: (0, 200), 4: (200, 300)},
            id="a new one has another column",
        ),
        pytest.param(
            [anonymous(3, 100), anonymous(6, 400), ("named", 10, 50)],
            [anonymous(3, 100), anonymous(6, 100), ("named", 10, 50)],
            {3: (100, 100), 6: (400, 100)},
            id="nothing moved",
        ),
    ],
)
def test_anonymous_functions_are_found_after_their_lines_moved(runtime, before, after, expected):
    write_functions(runtime, "before", before)
    write_functions(runtime, "after", after)
    found = {int(name.split(":")[1]): pair for name, pair in samples().items() if ":" in name}
    assert found == expected


def test_a_removed_function_does_not_add_to_the_one_at_its_line(runtime):
    write_functions(runtime, "before", [anonymous(3, 100), anonymous(5, 500)])
    write_functions(runtime, "after", [anonymous(3, 500)])
    assert samples() == {
        "(anonymous app.js:3:9)": (500, 500),
        "(anonymous app.js:3:9) [before]": (100, 0),
    }


@pytest.mark.parametrize(
    ("before", "after", "row"),
    [
        ("{closure:app.php:3}", "{closure:app.php:8}", "{closure:app.php:8}"),
        ("Shop.lambda$render$3", "Shop.lambda$render$4", "Shop.lambda$render$4"),
        ("Shop$$Lambda$18.apply", "Shop$$Lambda$21.apply", "Shop$$Lambda.apply"),
    ],
)
def test_closures_of_other_languages(runtime, before, after, row):
    write_functions(runtime, "before", [(before, 3, 100)])
    write_functions(runtime, "after", [(after, 8, 100)])
    assert samples() == {row: (100, 100)}


def test_the_clones_of_a_native_function_are_one_row():
    clones = ["f.cold", "f.part.0", "f.constprop.0.isra.0", "f.llvm.123", "f.cold.1"]
    others = ["go.party", "go.part", "go.coldest"]
    program = Program("app", ["f", *clones, *others])
    Profile(program).run("f", 5).write("before")
    profile = Profile(program)
    for name in clones + others:
        profile.run(name)
    profile.write("after")
    assert samples() == {"f": (5, 5)} | dict.fromkeys(others, (0, 1))


@pytest.mark.once
def test_a_real_compiler_inlines_in_one_build_only():
    source = Path(__file__).with_name("inlining.cc")
    for path, attribute in (("before", "always_inline"), ("after", "noinline")):
        program = build_program(
            f"{path}.exe", "-O2", "-g", f"-DHOW={attribute}", source, compiler="g++"
        )
        hotline("record", "-q", "-e", "cpu-clock:u", "-F", "5000", "-o", path, program)
    both = {name for name, pair in samples().items() if min(pair) > 0}
    assert both >= {"in_c", "app::Box<long>::mix", "main::{lambda}::operator()"}
