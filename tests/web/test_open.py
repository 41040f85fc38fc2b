"""record --open"""

from pathlib import Path

from support import hotline
from support.recording import wait_until


def test_a_private_page_goes_to_the_first_browser_that_works():
    Path("other").write_text("kept")
    Path("my data.html").symlink_to("other")
    browsers = {"BROWSER": "no-such-browser:cp %s seen"}
    hotline("record", "--open", "-o", "my data", "sh", "-c", "exit 3", env=browsers, status=3)
    page = Path("my data.html")
    assert page.stat().st_mode & 0o777 == 0o600 and Path("other").read_text() == "kept"
    assert page.read_bytes().startswith(b"<!doctype html>")
    wait_until(lambda: Path("seen").exists() and Path("seen").read_bytes() == page.read_bytes())


def test_without_a_browser_it_says_where_the_page_is():
    messages = hotline("record", "--open", "true", env={"BROWSER": "no-such-browser"}).stderr
    assert f"the page is {Path('perf.data.html').resolve()}" in messages


def test_it_needs_a_file():
    assert "--open" in hotline("record", "--open", "-o", "-", "true", status=2).stderr
