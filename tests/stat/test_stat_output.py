"""What `stat` prints has perf's shape, and its status is the command's."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import HOTLINE, background, hotline, need, need_root, run
from support.counting import counts, shape, stat, table

EVENTS = ("-e", "task-clock,faults,software/config=999/")
ONE_INTERVAL = "-I 20 --interval-count 1"
MODES = [
    "",
    "-r 2",
    "-a",
    "-C 0",
    "-a -A",
    "-a --per-core",
    "-a --per-die",
    "-a --per-socket",
    "-a --per-node",
    f"-a {ONE_INTERVAL}",
    f"-a -A {ONE_INTERVAL}",
    f"-a --per-core {ONE_INTERVAL}",
    f"-a --summary {ONE_INTERVAL}",
    "-p PID",
    "-t PID --per-thread",
]


@pytest.fixture(scope="module")
def sleeper():
    """A process that is sure not to run: it has stopped."""
    with background("sh", "-c", "kill -STOP $$") as process:
        os.waitpid(process.pid, os.WUNTRACED)
        yield process.pid


def from_both(mode, *flags, pid=0):
    if "-a" in mode or "-C" in mode:
        need_root()
    words = mode.replace("PID", str(pid)).split()
    command = () if "-I" in mode else ("true",)
    return [stat(*flags, *EVENTS, *words, *command, program=tool) for tool in (HOTLINE, "perf")]


@pytest.mark.parametrize("output", ["-x,", "-j"])
@pytest.mark.parametrize("mode", MODES)
def test_the_shape_is_perfs(mode, output, sleeper):
    ours, theirs = from_both(mode, output, pid=sleeper)
    assert shape(ours) == shape(theirs)
    if output == "-j":
        assert all("counter-value" in json.loads(line) for line in ours.splitlines())


@pytest.mark.parametrize("output", ["-x,", "-j"])
def test_the_shape_with_a_cgroup_is_perfs(output):
    need_root()
    ours, theirs = (
        stat(output, "-a", "-e", "cpu-clock", "-G", "/", "sleep", "0.01", program=tool)
        for tool in (HOTLINE, "perf")
    )
    assert shape(ours) == shape(theirs)


@pytest.mark.parametrize("mode", ["", "-a -A", f"-a --per-socket {ONE_INTERVAL}"])
def test_the_text_has_perfs_words(mode):
    ours, theirs = from_both(mode)
    assert shape(ours).split() == shape(theirs).split()


def test_the_default_and_detailed_events():
    names = [row[2] for row in table(stat("-x,", "-ddd", "true"))]
    for name in ("task-clock", "page-faults", "cycles", "LLC-loads", "L1-dcache-prefetches"):
        assert any(name in found for found in names)


@pytest.mark.once
def test_a_french_locale_changes_nothing(tmp_path, unprivileged):
    need("localedef")
    place = unprivileged.home
    run("localedef", "-i", "fr_FR", "-f", "ISO-8859-1", place / "fr_FR")
    french = {"LOCPATH": place, "LC_ALL": "fr_FR"}
    assert run("/usr/bin/printf", "%.1f", "1", env=french).stdout == "1,0"
    printed = unprivileged.hotline("stat", "-x,", "record", *EVENTS, "true", env=french).stderr
    assert re.match(r"\d+\.\d\d,msec,task-clock", printed)
    assert unprivileged.hotline("stat", "-x,", "report", env={"LC_ALL": "C"}).stderr == printed


@pytest.mark.parametrize("flags", [(), ("-I", "10"), ("-r", "2")])
def test_the_commands_status_comes_through(flags):
    stat(*flags, "sh", "-c", "exit 7", status=7)
    stat(*flags, "sh", "-c", "kill -USR1 $$", status=128 + signal.SIGUSR1)


def test_a_command_that_cannot_run_gets_one_line():
    assert stat("no-such", status=127) == "hotline: cannot run no-such: command not found\n"
    assert len(stat("/", status=126).splitlines()) == 1


def test_the_command_inherits_what_it_would_without_us():
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    for command in (("grep", "^Sig[BI]", "/proc/self/status"), ("ls", "/proc/self/fd")):
        ours = hotline("stat", "-o", "log", "record", *command, preexec_fn=prepare)
        assert ours.stdout == run(*command, preexec_fn=prepare).stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_command_and_the_counts_are_printed(work, number):
    command = (HOTLINE, "stat", "-x,", "-e", "faults", work)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with background(*command, text=True, **pipes, **restore) as process:
        print("f100", file=process.stdin, flush=True)
        process.stdout.readline()
        process.send_signal(number)
        process.wait(60)
        assert counts(process.stderr.read())["faults"] > 100
    assert process.returncode == 128 + number


def test_intervals_add_up_to_the_summary(work):
    rows = table(stat("-x,", "-I", "1", "--summary", "-e", "faults", work, "f20000"))
    *intervals, summary = rows
    assert summary[0].strip() == "summary"
    assert sum(int(row[1]) for row in intervals if row[1].isdigit()) == int(summary[1]) > 20000


def test_files_and_descriptors_for_output():
    for flags in ((), ("--append",)):
        assert stat("-x,", "-e", "cs", "-o", "log", *flags, "true") == ""
    text = Path("log").read_text()
    assert text.count("# started on") == len(table(text)) == 2
    assert hotline("stat", "-x\\t", "-e", "cs", "--log-fd", "1", "true").stdout.count("\t") == 6
    assert "No space left" in stat("-o", "/dev/full", "true", status=1)


def test_repeats_with_hooks():
    text = stat("-r3", "--table", "--pre", "echo a >> log", "--post", "echo b >> log", "true")
    assert Path("log").read_text() == "a\nb\n" * 3
    assert "(3 runs)" in text
    assert re.search(r"[\d.]+ \+- [\d.]+ seconds time elapsed", text)


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("-e cs,tsak-clock", 2, "did you mean 'task-clock'"),
        ("--topdown", 2, "--topdown"),
        ("-A", 2, "need -a"),
        ("--per-thread", 2, "needs -p"),
        ("--interval-count 2", 2, "needs -I"),
        ("-x, -j", 2, "-x cannot"),
        ("-p x", 2, "list of ids"),
        ("-p 2147483647", 1, "no process"),
        ("-C 30000", 1, "no CPU 30000"),
        ("-G no-such-group", 1, "cgroup"),
        ("--control fifo:none", 1, "none"),
        ("--log-fd 99", 1, "not open"),
    ],
)
def test_a_mistake_gets_one_line(flags, status, words):
    (line,) = stat(*flags.split(), "touch", "ran", status=status).splitlines()
    assert words in line
    assert not os.path.exists("ran")
