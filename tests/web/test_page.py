"""The page in a real browser. Any console message or request fails a test."""

import json
import random
import subprocess
from pathlib import Path

import pytest

from support import ROOT, absent, hotline, need, rows
from support.binaries import functions, recording_of
from support.datatypes import build
from support.made_up import HOSTILE, Profile, Program, usual_profile


class Page:
    """Has the methods of a Playwright page, and those of browser.mjs."""

    def __init__(self, process):
        self.process = process

    def __getattr__(self, method):
        def call(*arguments):
            print(json.dumps([method, *arguments]), file=self.process.stdin, flush=True)
            answer = json.loads(self.process.stdout.readline())
            assert not answer["complaints"]
            return answer["result"]

        return call

    def show(self, recording, *arguments):
        recording.write()
        hotline("export", "-f", "html", *arguments)
        self.open(Path("profile.html").absolute().as_uri())

    def costs(self):
        return {name: (own, total) for own, total, name, _ in self.rows("#function-rows")}

    def click_frame(self, part, row):
        x = part * self.evaluate("document.getElementById('flame').clientWidth")
        self.click("#flame", {"position": {"x": x, "y": 18 * row + 9}})
        return self.textContent("#frame")


@pytest.fixture(scope="module")
def page():
    need("node", "chromium")
    if not (ROOT / "node_modules" / "playwright-core").is_dir():
        absent("playwright-core is not installed; run 'npm ci'")
    command = ["node", Path(__file__).with_name("browser.mjs")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **pipes) as process:
        yield Page(process)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    names = ["main", "a", "b", "c", "leaf", HOSTILE]
    return Program(tmp_path_factory.mktemp("page") / "app", names)


@pytest.fixture
def usual(page, program):
    page.show(usual_profile(program))


@pytest.mark.nodwarf
def test_functions_with_callers_and_callees(page, usual):
    assert page.textContent("#totals") == "100 samples · 100 ms"
    assert "5 cut stacks (5.0%)" in page.innerText("#facts")
    assert page.costs() == {
        "leaf": ("75.0%", "75.0%"),
        "b": ("15.0%", "35.0%"),
        "c": ("10.0%", "15.0%"),
        "main": ("", "95.0%"),
        "a": ("", "50.0%"),
    }
    page.click("#callers button:text-is('b')")
    assert page.rows("#callers") == [["35.0%", "main"], ["20.0%", "b"]]
    assert sorted(page.rows("#callees")) == [["20.0%", "b"], ["20.0%", "leaf"]]
    page.click("#by-total")
    assert list(page.costs())[0] == "main"


def test_zoom_search_and_invert(page, usual):
    assert page.click_frame(0.7, 2).startswith("b 35.0% · 35 samples")
    assert page.click_frame(0.05, 3).startswith("b 20.0%")
    page.click("#reset-zoom")
    assert page.click_frame(0.05, 3).startswith("leaf 50.0%")

    for query, found in ("B", "35.0% · 35"), ("/^(a|leaf)$/", "75.0% · 75"), ("/(/", "0.0% · 0"):
        page.fill("#search", query)
        assert page.textContent("#matches") == f"Matched: {found} samples"

    page.check("#invert")
    assert page.click_frame(0.5, 1).startswith("leaf 75.0%")
    assert page.click_frame(0.8, 2).startswith("b 20.0%")


def test_range_and_threads(page, usual):
    page.drag("#timeline", 0.697, 0.502)
    assert page.textContent("#totals") == "20 samples · 20 ms · 20.0% of all"
    assert page.costs()["b"] == ("", "100.0%")
    page.click("#whole-range")
    page.fill("#from", "0.095")
    page.keys("Enter")
    assert set(page.costs()) == {"c", "leaf"}
    page.click("#whole-range")

    page.selectOption("#process", {"label": "other 9 (10.0%)"})
    assert set(page.costs()) == {"main", "c"}
    page.selectOption("#process", {"label": "app 7 (90.0%)"})
    page.selectOption("#thread", {"label": "worker 8 (20.0%)"})
    assert set(page.costs()) == {"main", "b", "leaf"}


def test_keyboard_alone(page, usual):
    page.keys("/", "Tab", "Tab", "ArrowDown", "ArrowDown", "ArrowRight", "Enter")
    assert page.textContent("#frame").startswith("b 35.0%")
    assert page.textContent("#function-name") == "b" and page.isEnabled("#reset-zoom")
    page.keys("Escape", "i", "ArrowDown")
    assert page.textContent("#frame").startswith("leaf 75.0%")
    page.keys("Tab", "Tab", "Tab", "ArrowDown")
    assert page.textContent("#function-name") == "b"


def test_themes(page, usual):
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.click("#theme")
    assert page.evaluate(background) != light


def test_hostile_names_are_text(page, program):
    profile = Profile(program)
    profile.comm(7, "<img src=x>")
    page.show(profile.run(["main", HOSTILE], 3))
    shown = r'</script><b x="y">&\x1b[2J;\x0a\xff\xfe'
    assert page.click_frame(0.5, 2).startswith(shown) and shown in page.costs()
    assert page.textContent("#title") == "<img src=x>"
    assert page.evaluate("document.querySelectorAll('img, b[x]').length") == 0


def test_limits_of_names_sources_and_threads(page):
    names = ["x" * 1001, *(f"function_{n}" for n in range(300))]
    profile = Profile(Program(Path("app").absolute(), names)).run(names[:1], 50)
    for n in range(2000):
        profile.run([names[1 + n % 300]], tid=100 + n)
    page.show(profile)
    assert list(page.costs())[0] == "x" * 997 + "..."
    assert page.textContent("#thread option") == "All (2001; the busiest 2000 are listed)"
    page.click("#function-rows button >> nth=0")
    assert page.rows("#source tbody")
    page.click("#more")
    page.click("#more")
    coldest = page.evaluate(
        """[...document.querySelectorAll("#function-rows button")].slice(200).filter((row) => {
            row.click();
            return document.getElementById("source").textContent.includes("only for the hottest");
        }).length"""
    )
    assert coldest == 1


def test_no_samples(page, program):
    page.show(Profile(program))
    assert "no samples" in page.innerText("#notices")


def test_only_sampled_lines_of_source_files_are_taken(page):
    program = Program(Path("app").absolute())
    text = "".join(f"<i>line {n}\n" for n in range(1, 100))
    Path("app.c").write_text(text)
    page.show(usual_profile(program))
    lines = page.rows("#source tbody")
    assert [line[2] for line in lines] == [str(n) for n in range(39, 45)]
    assert lines[2:4] == [
        ["65.0%", "65.0%", "41", "<i>line 41"],
        ["10.0%", "10.0%", "42", "<i>line 42"],
    ]
    page.show(usual_profile(program), "--no-source")
    assert not page.rows("#source")

    Path("app.c").rename("private")
    Path("app.c").symlink_to("private")
    page.show(usual_profile(program))
    assert [line[2:] for line in page.rows("#source tbody")] == [["41", ""], ["42", ""]]


def test_data_types_agree_with_the_report(page, tmp_path):
    program = build(tmp_path, "fields.c", "-O1")
    starts = [symbol.address for symbol in functions(program).values()]
    page.show(recording_of(program, [start + n for start in starts for n in range(8)]))
    expected = {row["type"] for row in rows("perf.data", "-s", "type") if row["type"][0] != "("}
    assert expected and {row[2] for row in page.rows("#type-rows")} == expected
    assert any(reads or writes for reads, writes, *_ in page.rows("#member-rows"))


def test_a_huge_tree_is_shortened_and_says_so(page, program):
    choose = random.Random(1).choices
    profile = Profile(program)
    for n in range(5000):
        profile.run(["main", *choose("abc", k=100), "a" if n % 5 else "leaf"])
    page.show(profile, "--jobs", "1")
    assert "[left out]" in page.innerText("#notices")
    assert page.costs()["leaf"] == ("20.0%", "20.0%") and page.costs()["main"] == ("", "100.0%")
    again = hotline("export", "-f", "html", "--jobs", "5", "-o", "-").stdout
    assert again == Path("profile.html").read_text()
