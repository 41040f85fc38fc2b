"""The page in real browsers. Any console message or request fails a test."""

import contextlib
import functools
import json
import subprocess
from pathlib import Path

import pytest

from support import ROOT, absent, hotline, need
from support.made_up import HOSTILE, Program, usual_profile


class Page:
    """Has the methods of browser.mjs, and those of a Playwright page."""

    def __init__(self, browser, process):
        self.browser, self.process = browser, process

    def __getattr__(self, method):
        def call(*arguments):
            print(json.dumps([method, *arguments]), file=self.process.stdin, flush=True)
            answer = json.loads(self.process.stdout.readline())
            assert not answer["complaints"]
            return answer["result"]

        return call

    def open_file(self, path="profile.html", width=1200, address=""):
        self.open(Path(path).absolute().as_uri() + address, width)

    def show(self, recording, *arguments, **options):
        recording.write()
        hotline("export", "-f", "html", *arguments)
        self.open_file(**options)

    def costs(self):
        return {name: (own, total) for own, total, _, name, _ in self.rows("#function-rows")}

    def choose(self, function):
        self.click(f"#function-rows button:text-is('{function}')")

    def click_frame(self, part, row, clicks=1):
        y = 18 * row + 9 - self.scroll_of("#flame-scroller")
        self.clickAt("#flame", part, y, clicks)
        return self.textContent("#frame")

    def scroll_of(self, selector):
        return self.evaluate(f"document.querySelector('{selector}').scrollTop")

    def focused(self):
        return self.evaluate("document.activeElement.textContent")

    def hottest_line(self):
        (row,) = self.texts("#source .hottest .line")
        return int(row)


@pytest.fixture(scope="session")
def browsers():
    """Starts each browser once, when it is first asked for."""
    with contextlib.ExitStack() as running:

        @functools.cache
        def start(browser):
            need("node", browser)
            if not (ROOT / "node_modules" / "playwright-core").is_dir():
                absent("playwright-core is not installed; run 'npm ci'")
            command = ["node", Path(__file__).with_name("browser.mjs"), browser]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
            return Page(browser, running.enter_context(subprocess.Popen(command, **pipes)))

        yield start


@pytest.fixture(params=["chromium", pytest.param("firefox-esr", marks=pytest.mark.sweep)])
def page(request, browsers):
    return browsers(request.param)


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    names = ["main", "a", "b", "c", "leaf", HOSTILE]
    return Program(tmp_path_factory.mktemp("page") / "app", names)


@pytest.fixture
def usual(page, program):
    page.show(usual_profile(program))
