"""`top`, as text and under tmux."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import HOTLINE, background, hotline, need, need_root, rows
from support.recording import build_workload, wait_until
from support.terminal import terminal

QUICK = ("top", "-d", "0.2")
FOR_EVER = 10**6
# One sample in an interrupt has callees enough to fill the screen.
CALLERS_ONLY = ("--window", 600, "-e", "cpu-clock:u", "--no-children")


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    return build_workload(tmp_path_factory.mktemp("top") / "workload")


@pytest.fixture
def shell():
    with terminal() as session:
        yield session


def printing_top(*arguments, **options):
    return background(HOTLINE, *QUICK, *arguments, stdout=subprocess.PIPE, text=True, **options)


def read_until(process, pattern):
    deadline = time.monotonic() + 60
    for line in process.stdout:
        if re.search(pattern, line):
            return
        assert time.monotonic() < deadline, pattern
    pytest.fail(f"top ended before it printed {pattern}")


@pytest.mark.threads
def test_sums_its_pieces_and_passes_on_the_status(workload):
    """Page faults give exact counts; a few more may come from the function's own code and data."""
    faults = f"{workload} faults 0 %d >/dev/null"
    script = f"{faults % 300}; read x; {faults % 200}; echo said; exit 3"
    flags = ("-e", "page-faults:u", "-c", 1, "--call-graph", "fp", "--window", 600, "-n", "-E", 2)
    with printing_top(*flags, "sh", "-c", script, stdin=subprocess.PIPE) as top:
        read_until(top, r" 30\d .* touch_pages$")
        top.stdin.close()
        text = top.stdout.read()
        assert top.wait(60) == 3
    last = text.split("# The last")[-1]
    rows = re.findall(r"^ +[\d.]+% +[\d.]+% +(\d+) .* (\S+)$", last, re.M)
    assert "said" in text and len(rows) == 2, text
    assert rows[0][1] == "touch_pages" and 500 <= int(rows[0][0]) < 520, last


def test_tells_jit_functions_of_one_name_apart_as_report_does():
    """The two run at different times, so one alone seems to need no file beside its name."""
    need("node")
    for name in "ab":
        Path(f"{name}.js").write_text(
            "module.exports = function twin() {\n"
            "  let s = 0; for (let i = 0; i < 1e6; i++) s ^= i * i; return s }\n"
        )
    Path("app.js").write_text(
        "function run(f) { const start = process.cpuUsage();\n"
        "  while (process.cpuUsage(start).user < 2e5) f() }\n"
        "run(require('./a.js'));\n"
        "process.stdin.resume().on('end', () => run(require('./b.js')))\n"
    )
    flags = (*CALLERS_ONLY, "-s", "sym", "-E", 1000)
    with printing_top(*flags, "node", "app.js", stdin=subprocess.PIPE) as top:
        read_until(top, "twin")
        top.stdin.close()
        last = top.stdout.read().split("# The last")[-1]
    hotline("record", "node", "app.js")
    reported = {row["sym"] for row in rows("perf.data", "-s", "sym") if "twin" in row["sym"]}
    assert reported == {"twin (a.js:1)", "twin (b.js:1)"}
    assert set(re.findall(r"twin.*", last)) == reported, last


def test_keeps_the_lines_of_samples_from_earlier_refreshes():
    program = build_workload("program", "-g")
    script = f"{program} spin 200; read x; true"
    flags = (*CALLERS_ONLY, "-s", "sym,srcline", "-E", 1000)
    with printing_top(*flags, "sh", "-c", script, stdin=subprocess.PIPE) as top:
        read_until(top, r"spin +workload.c:\d+")
        top.stdin.close()
        last = top.stdout.read().split("# The last")[-1]
    assert re.search(r"spin +workload.c:\d+", last), last


def test_stops_after_some_snapshots(workload):
    text = hotline(*QUICK, "--iterations", 3, workload, "spin", FOR_EVER).stdout
    assert text.count("# The last") == 3


def test_old_samples_leave_the_window(workload):
    with (
        background(workload, "spin", FOR_EVER) as program,
        printing_top("-z", "-p", program.pid) as top,
    ):
        read_until(top, "spin")
        program.send_signal(signal.SIGSTOP)
        read_until(top, "no samples")
        top.send_signal(signal.SIGINT)
        assert top.wait(60) == 0


def test_watches_the_machine_by_default(workload):
    need_root()
    # Without --no-jit it would attach to the JVMs of other tests.
    with background(workload, "spin", FOR_EVER), printing_top("--no-jit", "-E", 500) as top:
        read_until(top, r"workload +\[\.\] spin")
        top.stdout.close()
        assert top.wait(60) == 0


def test_names_stay_right_as_ended_processes_are_forgotten(workload):
    """Forgetting begins after three seconds. The last process then gets a used id."""
    other = build_workload("other", "-DSPIN=late")
    script = f"for i in $(seq 25); do {workload} spin 5; sleep 0.2; done; {other} spin 200"
    output = hotline(*QUICK, "--window", 600, "-E", 1000, "sh", "-c", script).stdout
    text = output.split("# The last")[-1]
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
    shell.start(*QUICK, *CALLERS_ONLY, "node", "app.js")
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
    os.mkfifo("end")
    script = f"{workload} spin 150; read x <go; {other} spin 600; read x <end; exit 5"
    shell.start(*QUICK, *CALLERS_ONLY, "sh", "-c", script, before="NO_COLOR=1")
    shell.wait(r"Symbol\n.* spin$")
    shell.keys("Enter")
    shell.wait("callers")
    Path("go").write_text("\n")
    shell.wait(r"Symbol\n.* late$", "callers")
    wait_until(lambda: "spin" in shell.selection())
    Path("end").write_text("\n")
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
