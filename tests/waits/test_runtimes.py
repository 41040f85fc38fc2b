"""The waits that runtimes have names for, and real servers."""

import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import background, hotline, need, run
from support.loopback import fetch
from support.recording import attached, finish
from support.runtimes import installed
from support.waits import SOURCES, plain_rows, time_in, wall_stacks

PYTHON = "/usr/bin/python3"
PROGRAM = ("--frames", "program")


def time_of(stacks, caller, wait):
    return time_in({stack: time for stack, time in stacks.items() if stack[-1] == wait}, caller)


def newer(folder, program=None):
    return pytest.param(lambda: installed(folder, program), id=folder, marks=pytest.mark.runtimes)


@pytest.mark.parametrize("find", [lambda: PYTHON, newer("python314")])
def test_the_gil_an_idle_loop_and_an_idle_pool(find):
    hotline("record", "--off-cpu", find(), SOURCES / "contended.py")
    stacks = wall_stacks(*PROGRAM)
    assert time_of(stacks, "spin", "[waiting for the GIL]") > 0.1e9
    assert time_of(stacks, "serve", "[event loop idle]") > 0.15e9
    assert time_of(stacks, "_worker", "[waiting for work]") > 0.5e9
    for caller in ("block_the_loop", "_worker"):
        assert time_of(stacks, caller, "nap") > 0.15e9
    assert "[waiting for work]" not in [row[4] for row in plain_rows()]


@pytest.mark.runtimes
@pytest.mark.parametrize("find", [lambda: need("ruby") or "ruby", newer("ruby")])
def test_rubys_global_lock(find):
    hotline("record", "--off-cpu", find(), "--disable-gems", SOURCES / "contended.rb")
    stacks = wall_stacks(*PROGRAM)
    assert time_of(stacks, "Object#spin", "[waiting for the GVL]") > 0.2e9
    assert time_of(stacks, "<main>", "Object#nap") > 0.15e9


@pytest.mark.once
@pytest.mark.parametrize("find", [lambda: "java", newer("jdk8", "java"), newer("jdk25", "java")])
def test_a_java_monitor(find):
    run("javac", "--release", "8", "-d", ".", SOURCES / "Phases.java")
    hotline("record", "--off-cpu", find(), "Phases", 6)
    assert time_of(wall_stacks(), "phase_lock", "[waiting for a monitor]") > 0.15e9
    assert ["Phases.phase_lock", "[waiting for a monitor]"] in [row[4:] for row in plain_rows()]


@pytest.mark.parametrize("find", [lambda: need("node") or "node", newer("node24")])
def test_an_idle_node_process_that_runs_already(find):
    script = "console.log('ready'); setTimeout(() => {}, 100000)"
    with background(find(), "-e", script, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        hotline("record", "--off-cpu", "-p", process.pid, "sleep", "1")
    assert ["sleeping", "[event loop idle]"] in [[row[2], row[4]] for row in plain_rows()[:2]]


@pytest.mark.runtimes
def test_a_slow_query_and_a_convoy_are_on_the_first_screen():
    def get(page):
        assert fetch(listener, page) == b"done"

    flags = ("--off-cpu", "-F", "999", "--subprocesses")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = [PYTHON, "-Bm", "gunicorn", "--threads=16", f"--bind=fd://{listener.fileno()}"]
        server += [f"--pythonpath={SOURCES}", "slow_site"]
        with background(*server, pass_fds=[listener.fileno()]) as master:
            try:
                get("report")
                with attached(*flags, "-p", master.pid) as recorder:
                    with ThreadPoolExecutor(8) as clients:
                        list(clients.map(get, ["audit", "audit", "report"] * 30))
                    recorder.send_signal(signal.SIGINT)
                    finish(recorder)
            finally:
                master.terminate()
                master.wait(60)
    assert {"monthly_report", "write_audit"} <= {row[4] for row in plain_rows()[:12]}
