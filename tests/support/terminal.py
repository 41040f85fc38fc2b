"""A shell in a private tmux, to type into and to read the screen of."""

import contextlib
import re
import shlex
import tempfile
import time
from pathlib import Path

from support import HOTLINE, need, run
from support.recording import wait_until


class Terminal:
    def __init__(self, socket):
        self.socket = socket

    def tmux(self, *words):
        return run("tmux", "-u", "-S", self.socket, "-f", "/dev/null", *words).stdout

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def keys(self, *keys):
        self.tmux("send-keys", *keys)

    def wait(self, *patterns, without=None):
        """The screen, once it has all the patterns."""
        deadline = time.monotonic() + 60
        while True:
            screen = self.screen()
            assert "Sanitizer" not in screen and "runtime error" not in screen, screen
            found = all(re.search(pattern, screen, re.M) for pattern in patterns)
            if found and not (without and re.search(without, screen, re.M)):
                return screen
            assert time.monotonic() < deadline, f"{patterns}, without {without}:\n{screen}"
            time.sleep(0.03)

    def start(self, *arguments, before=""):
        """Runs Hotline. `before` is shell text, such as variables or the start of a pipe."""
        Path("status").unlink(missing_ok=True)
        words = shlex.join(str(word) for word in (HOTLINE, *arguments))
        Path("run.sh").write_text(
            "trap : INT; stty -g >modes\n"
            f"{before} sh -c 'echo $$ >pid; exec \"$@\"' - {words}\n"
            "code=$?; stty -g >modes.after; echo $code >status.new; mv status.new status\n"
        )
        self.keys("clear; sh run.sh", "Enter")

    @property
    def pid(self):
        return int(Path("pid").read_text())

    def is_restored(self):
        flags = self.tmux("display", "-p", "#{alternate_on}#{cursor_flag}#{keypad_cursor_flag}")
        return flags.strip() == "010"

    def status(self):
        """Waits for the end, and checks that the terminal is as before."""
        wait_until(Path("status").exists)
        wait_until(self.is_restored)
        assert Path("modes").read_text() == Path("modes.after").read_text()
        self.wait()
        return int(Path("status").read_text())

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)
        # tmux passes sizes on at a pace of its own, and skips those that are soon replaced.
        device = self.tmux("display", "-p", "#{pane_tty}").strip()
        wait_until(lambda: run("stty", "-F", device, "size").stdout == f"{rows} {columns}\n")

    def selection(self):
        """The line in reverse video between the two bars. It needs NO_COLOR."""
        lines = self.screen("-e").splitlines()[1:-1]
        return next((line for line in lines if re.search(r"\x1b\[(\d+;)*7m", line)), "")


@contextlib.contextmanager
def terminal():
    need("tmux")
    # The path of a socket must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        session = Terminal(f"{folder}/socket")
        shell = "env -u NO_COLOR TERM=screen LC_ALL=C.UTF-8 HISTFILE= PS1='ready> ' bash --norc"
        session.tmux("new-session", "-d", "-x", 100, "-y", 30, "-c", Path.cwd(), shell)
        try:
            session.wait("ready>")
            yield session
        finally:
            session.tmux("kill-server")
