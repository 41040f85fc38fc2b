"""`top`, as text and under tmux."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import HOTLINE, background, hotline, need, need_root
from support.recording import build_workload, serving, wait_until
from support.terminal import terminal

QUICK = ("top", "-d", "0.2")
FOR_EVER = 10**6


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    return build_workload(tmp_path_factory.mktemp("top") / "workload")


@pytest.fixture
def shell():
    with terminal() as session:
        yield session


def read_until(process, pattern):
    assert any(re.search(pattern, line) for line in process.stdout), pattern


@pytest.mark.threads
def test_sums_its_pieces_and_passes_on_the_status(workload):
    script = f"{workload} spin 500; echo said; exit 3"
    text = hotline(*QUICK, "--window", 600, "-n", "-E", 2, "sh", "-c", script, status=3).stdout
    last = text.split("# The last")[-1]
    rows = re.findall(r"^ +[\d.]+% +[\d.]+% +(\d+) .* (\S+)$", last, re.M)
    assert "said" in text and text.count("# The last") > 1 and len(rows) <= 2
    assert rows[0][1] == "spin" and 300 < int(rows[0][0]) < 1000, last


def test_stops_after_some_snapshots(workload):
    text = hotline(*QUICK, "--iterations", 3, workload, "spin", FOR_EVER).stdout
    assert text.count("# The last") == 3


def test_old_samples_leave_the_window(workload):
    pipe = {"stdout": subprocess.PIPE, "text": True}
    with (
        serving(workload, "serve", 200) as server,
        background(HOTLINE, *QUICK, "-z", "-p", server.process.pid, **pipe) as top,
    ):
        read_until(top, "no samples")
        server.work()
        read_until(top, "spin")
        read_until(top, "no samples")
        top.send_signal(signal.SIGINT)
        assert top.wait(60) == 0


def test_watches_the_machine_by_default(workload):
    need_root()
    with (
        background(workload, "spin", FOR_EVER),
        background(HOTLINE, *QUICK, "-E", 500, stdout=subprocess.PIPE, text=True) as top,
    ):
        read_until(top, r"workload +\[\.\] spin")
        top.stdout.close()
        assert top.wait(60) == 0


def test_names_stay_right_as_ended_processes_are_forgotten(workload):
    """Forgetting begins after three seconds. The last process then gets a used id."""
    other = build_workload("other", "-DSPIN=late")
    script = f"for i in $(seq 25); do {workload} spin 5; sleep 0.2; done; {other} spin 200"
    text = hotline(*QUICK, "--window", 600, "sh", "-c", script).stdout.split("# The last")[-1]
    assert re.search(r"other +other +\[\.\] late", text), text
    assert re.search(r"workload +workload +\[\.\] spin", text), text


def test_reports_mistakes():
    assert "not found" in hotline("top", "no-such-command", status=127).stderr
    Path("junk").write_bytes(b"\0\0")
    hotline("top", "./junk", status=126)
    hotline("top", "-p", 2**22 + 1, status=1)
    hotline("top", "-d", 0, status=2)
    hotline("top", "-s", "type", status=2)


def test_browses_jit_code_live(shell):
    need("node")
    Path("app.js").write_text(
        "function busy() { let s = 0; for (let i = 0; i < 1e6; i++) s ^= i * i; return s }\n"
        "console.log('\\x1b[2Jnoise'); setInterval(busy, 5)\n"
    )
    shell.start(*QUICK, "node", "app.js")
    shell.wait(r"\[\.\] busy", without="noise")
    shell.keys("/", "busy", "Enter", "Enter")
    shell.wait("callers", "listOnTimeout")
    shell.keys("a")
    shell.wait(r"busy +in \[jit\]")
    shell.keys("q", "o")
    shell.wait(r"\\x1b\[2Jnoise")
    shell.keys("q", "p")
    shell.wait("PAUSED")
    shell.keys("q")
    assert shell.status() == 0
    shell.wait("noise")


def test_keeps_the_selection_as_rows_move(shell, workload):
    other = build_workload("other", "-DSPIN=late")
    os.mkfifo("go")
    script = f"{workload} spin 150; read x <go; {other} spin 600; read x <go; exit 5"
    shell.start(*QUICK, "--window", 600, "sh", "-c", script, before="NO_COLOR=1")
    shell.wait(r"Symbol\n.* spin$")
    shell.keys("Enter")
    shell.wait("callers")
    Path("go").write_text("\n")
    shell.wait(r"Symbol\n.* late$", "callers")
    wait_until(lambda: "spin" in shell.selection())
    Path("go").write_text("\n")
    assert shell.status() == 5
    shell.wait("late")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_reach_the_command(shell, workload, number):
    shell.start(*QUICK, workload, "spin", FOR_EVER)
    shell.wait(r"\[\.\] spin")
    if number == signal.SIGINT:
        shell.keys("C-c")
    else:
        os.kill(shell.pid, number)
    assert shell.status() == 128 + number
