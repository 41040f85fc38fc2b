"""diff -o FILE.html"""

import json
import shutil

from support import hotline
from support.made_up import Profile


def write_runs(program):
    before = Profile(program).run("main a leaf", 1000).run("main b", 1000).run("main c", 400)
    before.run("main", 1000).write("old.data")
    after = Profile(program).run("main a leaf", 1000).run("main b leaf", 1000).run("main b", 1010)
    after.run("main", 1000).write("new.data")


def test_the_page_has_the_verdicts_of_the_text(page, program):
    write_runs(program)
    hotline("diff", "old.data", "new.data", "-o", "diff.html", "--fail-above", "10", status=1)
    expected = json.loads(hotline("diff", "--json", "old.data", "new.data").stdout)["rows"]
    page.open_file("diff.html")
    rows = page.rows("#function-rows")
    assert [row[3:] for row in rows] == [[row["verdict"], row["sym"]] for row in expected]
    assert rows[0] == ["29.4%", "49.9%", "+100.0%", "slower", "leaf"]
    assert page.texts("#hottest b") == ["+100.0%", "-100.0%"] and page.inView("#hottest .slower")
    assert "old.data" in page.innerText("#facts") and page.isHidden("#timeline")
    assert page.rows("#callers") == [["29.4%", "24.9%", "a"], ["", "24.9%", "b"]]
    assert page.hottest_line() == 41

    assert page.click_frame(0.1, 3).startswith("leaf 0.0% → 24.9% · 1,000 samples")
    page.click("#reset-zoom")
    page.click("#side-before")
    page.reload()
    assert page.click_frame(0.65, 2).startswith("c 11.8% → 0.0% · 400 samples")
    assert page.textContent("#frame").endswith("-100.0%, faster")
    page.click("#invert")
    page.fill("#search", "leaf")
    page.keys("Enter")
    assert page.textContent("#frame").startswith("leaf 29.4% → 49.9%")


def test_several_recordings_on_each_side(page, program):
    write_runs(program)
    for copy, original in ("old2.data", "old.data"), ("new2.data", "new.data"):
        shutil.copy(original, copy)
    sides = ["--before=old.data", "--before=old2.data", "--after=new.data", "--after=new2.data"]
    hotline("diff", *sides, "-o", "diff.html")
    page.open_file("diff.html")
    before, after, *_ = page.texts("#facts li")
    assert before.startswith("Before: old.data, old2.data · 6,800 samples")
    assert after.startswith("After: new.data, new2.data · 8,020 samples")
    assert page.rows("#function-rows")[0] == ["29.4%", "49.9%", "+100.0%", "slower", "leaf"]
    assert page.textContent("#frame").startswith("leaf")


def test_the_verdicts_can_be_read_on_a_phone(page, program):
    write_runs(program)
    hotline("diff", "old.data", "new.data", "-o", "diff.html")
    page.open_file("diff.html", width=390)
    page.evaluate("document.getElementById('functions').scrollIntoView()")
    assert page.inView("#function-rows .change") and page.inView("#function-rows .verdict")


def test_equal_runs_and_the_flags(page, program):
    write_runs(program)
    flags = ["--children", "--shares", "--no-source", "--format", "html", "-o", "same.html"]
    hotline("diff", "old.data", "old.data", *flags)
    page.open_file("same.html")
    assert page.textContent("#hottest") == "No function changed beyond noise."
    assert "total cost" in page.textContent("#function-count") and not page.rows("#source")
    assert "only for html" in hotline("diff", "--no-source", status=2).stderr
