"""Using the page: zoom, search, filters, the address and the keys."""

from pathlib import Path

import pytest

from support import folded
from support.made_up import Profile, Program, usual_profile
from support.recording import wait_until

pytestmark = pytest.mark.runtimes


def what_is_shown(page):
    return page.evaluate(
        """[...document.querySelectorAll("select, input, output, .chip, #details")].map((part) =>
            part.type === "checkbox" ? part.checked : part.value || part.textContent)"""
    )


def test_zoom_and_invert(page, usual):
    assert page.click_frame(0.7, 2).startswith("b 35.0% · 35 samples")
    assert page.click_frame(0.05, 3).startswith("b 20.0%")
    page.click("#reset-zoom")
    assert page.click_frame(0.05, 3).startswith("leaf 50.0%")
    page.click("#invert")
    assert page.click_frame(0.5, 1).startswith("leaf 75.0%")
    assert page.click_frame(0.8, 2).startswith("b 20.0%")


def test_a_double_click_is_one_click(page, program):
    profile = Profile(program)
    page.show(profile.run(["main", *"ab" * 30, "leaf"], 9).run("main c"))
    page.evaluate("document.getElementById('flame-scroller').scrollTop = 0")
    page.click_frame(0.5, 10, clicks=2)
    assert page.evaluate("location.hash").split("zoom=")[1].split("&")[0].count(".") == 9

    page.choose("leaf")
    page.clickAt("#callers button", 0.1, 8, 2)
    assert page.textContent("#function-name") == "b"
    page.clickAt("#hide-function", 0.5, 8, 2)
    assert page.texts(".chip") == ["Hidden: b ×"]


def test_search(page, usual):
    for query, found in [
        ("B", "Matched: 35.0% · 35 samples"),
        ("/^(a|leaf)$/", "Matched: 75.0% · 75 samples"),
        ("/LEAF/", "No match"),
        ("/LEAF/i", "Matched: 75.0% · 75 samples"),
        ("/^[a-c]$/g", "Matched: 100.0% · 100 samples"),
        (" leaf ", "Matched: 75.0% · 75 samples"),
    ]:
        page.fill("#search", query)
        assert page.textContent("#matches") == found
    page.fill("#search", "/(scan/")
    assert page.textContent("#matches").startswith("Broken pattern: ") and len(page.costs()) == 5


def test_stepping_through_matches(page, program):
    profile = usual_profile(program).run("main", 4000).run("main c a leaf")
    page.show(profile)
    page.fill("#search", "leaf")
    for samples in 50, 20, 5, 1, 50:
        page.keys("Enter")
        assert page.textContent("#frame").startswith("leaf")
        assert f"· {samples} sample" in page.textContent("#frame")
    page.click("#previous")
    assert page.textContent("#place") == "4 of 4" and page.isEnabled("#reset-zoom")
    page.click("#invert")
    page.fill("#search", "/^[ab]$/")
    for start in "a 1.2% · 51", "b 0.5% · 20", "b 0.4% · 15":
        page.click("#next")
        assert page.textContent("#frame").startswith(start)


def test_an_endless_pattern_leaves_the_page_alive(page):
    page.show(Profile(Program(Path("app").absolute(), ["a" * 999, "b"])).run(["a" * 999, "b"]))
    page.startFilling("#search", "/.*.*.*.*x$/")
    page.fill("#search", "b")
    assert page.textContent("#matches").startswith("Matched")
    page.fill("#search", "/.*.*.*.*x$/")
    assert page.textContent("#matches") == "This pattern takes too long."


def test_range(page, usual):
    page.clickAt("#timeline", 0.5, 10)
    assert page.textContent("#totals") == "100 samples · 100 ms"
    page.drag("#timeline", 0.697, 0.502)
    assert page.textContent("#totals") == "20 samples · 20 ms · 20.0% of all"
    assert page.costs()["b"] == ("", "100.0%")

    def type_range(*fields):
        for field, text in fields:
            page.fill(field, text)
            page.keys("Tab")
        return page.inputValue("#from"), page.inputValue("#to"), page.textContent("#range-note")

    assert type_range(("#to", "0.02"))[1:] == ("0.02", "The range must end after it starts.")
    assert type_range(("#from", "0,01")) == ("0.01", "0.02", "")
    assert page.textContent("#totals").startswith("10 samples")
    assert type_range(("#to", "0.02001")) == ("0.01", "0.02001", "Widened to 0.01–0.0202 s")
    assert type_range(("#from", "7"))[2].startswith("The recording ends at 0.09")
    page.click("#whole-range")
    assert type_range(("#from", "0.095")) == ("0.095", "", "") and set(page.costs()) == {
        "c",
        "leaf",
    }


def test_a_finger_scrolls_over_the_timeline_and_drags_along_it(browsers, program):
    page = browsers("chromium")
    page.show(usual_profile(program), width=390)
    page.swipe("#timeline", 8, -90)
    assert page.evaluate("location.hash") == ""
    page.show(usual_profile(program), width=390)
    page.swipe("#timeline", 80, 0)
    wait_until(lambda: "from=0.04" in page.evaluate("location.hash"))


def test_processes_threads_and_lanes(page, usual):
    assert page.texts("#lane-names button") == ["app 7", "worker 8", "other 9"]
    assert page.innerText("h1") == "Hotline app and 1 other program"
    page.selectOption("#process", "other 9 (10.0%)")
    assert set(page.costs()) == {"main", "c"} and page.title() == "other – Hotline"
    page.selectOption("#process", "app 7 (90.0%)")
    page.click("#lane-names button:text-is('worker 8')")
    assert set(page.costs()) == {"main", "b", "leaf"}
    assert page.textContent("#thread :checked") == "worker 8 (20.0%)"
    # The worker ran from 50 to 70 ms, and the main thread before that.
    has_colour = """(part) => [71, 87].map((y) => {
        const canvas = document.getElementById("timeline");
        const pen = new OffscreenCanvas(12, 1).getContext("2d");
        pen.drawImage(canvas, -Math.round(part * canvas.width), -y);
        const bytes = pen.getImageData(0, 0, 12, 1).data;
        return bytes.some((red, at) => at % 4 === 0 && red - bytes[at + 2] > 25);
    })"""
    assert page.evaluate(f"[0.2, 0.6].map({has_colour})") == [[True, False], [False, True]]


def test_only_busy_threads_have_lanes(page, program):
    profile = Profile(program).run("main", tid=99)
    for tid in range(10, 22):
        profile.run("main a", 60, tid=tid)
    page.show(profile)
    assert page.textContent("#more-lanes") == "8 more threads"
    page.click("#more-lanes")
    assert len(page.texts("#lane-names button")) == 12


def test_the_heading_names_the_program_that_costs_most(page, program):
    profile = Profile(program).run("main", 1).run("main", 30, pid=9)
    profile.comm(9, "linker")
    profile.comm(7, "compiler", time=profile.time)
    profile.run("main a", 20)
    profile.start(8, "compiler")
    profile.run("main a", 20, pid=8)
    profile.comm(7, "sh", time=profile.time)
    page.show(profile.run("main", 1))
    assert page.textContent("#title") == "compiler"
    assert "compiler 7 (30.6%)" in page.texts("#process option")


def test_focus_and_hide_agree_with_the_flags(page, usual):
    def own_shares(*flags):
        stacks = folded("perf.data", *flags)
        own = {}
        for stack, count in stacks.items():
            own[stack[-1]] = own.get(stack[-1], 0) + count / sum(stacks.values())
        return {name: f"{part:.1%}" for name, part in own.items()}

    def shown():
        return {name: own for name, (own, _) in page.costs().items() if own}

    page.choose("b")
    page.click("#focus-function")
    assert shown() == own_shares("--focus", "^b$") == {"leaf": "57.1%", "b": "42.9%"}
    assert page.click_frame(0.5, 1).startswith("b 100.0% · 35 samples")
    page.choose("leaf")
    page.keys("h")
    assert shown() == own_shares("--focus", "^b$", "--hide", "leaf")
    page.click(".chip:has-text('Focus')")
    for name in "c", "a":
        page.choose(name)
        page.keys("h")
    assert shown() == own_shares("--hide", "^(leaf|c|a)$")
    for name in "b", "main":
        page.choose(name)
        page.keys("h")
    assert shown() == {"[hidden]": "100.0%"}


def test_the_address_holds_the_view(page, usual):
    steps = [
        lambda: page.selectOption("#process", "app 7 (90.0%)"),
        lambda: page.selectOption("#thread", "app 7 (70.0%)"),
        lambda: page.drag("#timeline", 0.2, 0.9),
        lambda: page.click("#invert"),
        lambda: page.fill("#search", "/a|b/"),
        lambda: page.click_frame(0.2, 2),
        lambda: page.click("#focus-frame"),
    ]
    seen = [what_is_shown(page)]
    for step in steps:
        step()
        assert what_is_shown(page) not in seen
        seen.append(what_is_shown(page))
    page.click_frame(0.2, 3)
    last, address = what_is_shown(page), page.evaluate("location.hash")
    page.reload()
    assert what_is_shown(page) == last and page.isEnabled("#reset-zoom")
    for earlier in reversed(seen):
        page.travel(-1)
        assert what_is_shown(page) == earlier

    page.open_file(address=address)
    assert what_is_shown(page) == last
    page.click("#reset")
    assert page.textContent("#totals") == "100 samples · 100 ms" and len(page.costs()) == 5
    assert page.isDisabled("#reset") and page.isDisabled("#reset-zoom")


def test_typing_is_one_step_back(page, usual):
    page.keys("/", *"leaf")
    wait_until(lambda: page.evaluate("location.hash") == "#search=leaf")
    page.travel(-1)
    assert page.inputValue("#search") == "" and len(page.costs()) == 5


def test_nothing_stale_stays_when_the_choice_changes(page):
    names = ["main", *(f"f{n:03}" for n in range(150))]
    profile = Profile(Program(Path("app").absolute(), names))
    profile.start(9, "other")
    for n, name in enumerate(names[1:]):
        profile.run(["main", name], 3 if n < 120 else 1, pid=7 if n % 2 else 9)
    page.show(profile, address="#function=f149@app")
    page.evaluate("document.getElementById('function-scroller').scrollIntoView()")
    assert page.textContent("#function-rows [aria-current=true] button") == "f149"
    assert page.inView("#function-rows [aria-current=true] button")
    page.selectOption("#process", "other 9 (50.0%)")
    assert page.textContent("#function-name") == next(iter(page.costs())) != "f149"
    assert page.scroll_of("#function-scroller") == 0
    page.choose("f010")
    page.fill("#search", "f02")
    assert page.textContent("#function-name").startswith("f02")
    page.fill("#search", "nothing")
    assert page.textContent("#function-name") == "No function"
    assert not page.rows("#callers") + page.rows("#callees") + page.rows("#source")


def test_keyboard_alone(page, usual):
    page.keys("/", "Tab", "Home", "ArrowDown", "ArrowDown", "ArrowRight", "Enter")
    assert page.textContent("#frame").startswith("b 35.0%")
    assert page.textContent("#function-name") == "b" and page.isEnabled("#reset-zoom")
    page.keys("Escape", "i", "Home", "ArrowDown")
    assert page.textContent("#frame").startswith("leaf 75.0%")
    page.keys(*["Tab"] * 5, "ArrowDown")
    assert page.textContent("#function-name") == page.focused() == "b"
    page.keys("Tab", "Tab", "Tab", "ArrowDown")
    assert page.focused() == "b"
    page.keys("ArrowRight")
    assert page.focused() == "leaf"
    page.keys("Enter")
    assert page.textContent("#function-name") == "leaf"
    page.keys("Tab", "Tab", "Tab", "ArrowDown", "ArrowDown")
    assert page.focused() == "c"


def test_a_tour_in_firefox(browsers, program):
    """The sweep runs all the other tests there too."""
    page = browsers("firefox-esr")
    page.show(usual_profile(program))
    assert page.click_frame(0.7, 2).startswith("b 35.0% · 35 samples")
    page.fill("#search", "/LEAF/i")
    page.drag("#timeline", 0.697, 0.502)
    page.reload()
    assert page.textContent("#matches") == "Matched: 100.0% · 20 samples"
    assert page.hottest_line() == 41 and page.isEnabled("#reset-zoom")
