"""The page of a real program must answer: which of my functions, and which line?"""

import pytest

from support import ROOT, hotline, need, run
from support.runtimes import hot_line
from support.stalls import HUGE_RING

pytestmark = [pytest.mark.once, pytest.mark.runtimes]


@pytest.mark.parametrize(
    ("command", "file", "function"),
    [
        ("/usr/bin/python3", "planted.py", "checksum"),
        ("node", "planted.js", "checksum"),
        ("java", "Planted.java", "Planted.checksum"),
        ("ruby", "planted.rb", "Formatter#checksum"),
        ("php", "planted.php", "checksum"),
    ],
)
def test_the_first_screen_has_the_planted_function_and_a_click_its_line(
    browsers, command, file, function
):
    need(command)
    program = source = ROOT / "tests" / "views" / file
    if command == "java":
        need("javac")
        run("javac", "-d", ".", source)
        program = source.stem
    hotline("record", *HUGE_RING, "--", command, program)
    hotline("export", "-f", "html")
    page = browsers("chromium")
    for width in 1200, 390:
        page.open_file(width=width)
        assert page.textContent("#hottest button") == function and page.inView("#hottest button")
        assert page.textContent("#hottest span") == hot_line(source)
        assert page.textContent("#frame b") == function
        page.click("#hottest button")
        assert f"{file}:{page.hottest_line()}" == hot_line(source)
        assert page.inView("#source .hottest .line")
        # A class names its source file, but not the folder.
        assert command == "java" or page.textContent("#source .hottest .code").endswith("HOT")
