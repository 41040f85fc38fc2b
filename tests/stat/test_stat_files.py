"""`stat record` and `stat report`, with each other and with perf."""

import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from support import HOTLINE, background, hotline, need, need_root, run
from support.counting import counts, stat, table

EVENTS = "{task-clock,cs:D}:W,software/config=999/,{faults,migrations}"


def without_metrics(text):
    """Also without the number of CPUs that lack an event, which perf stops counting at 1."""
    return [row[:-2] for row in table(re.sub(r"\d+(?=,<not supported>)", "", text))]


@pytest.mark.parametrize("recorder", [HOTLINE, "perf"], ids=["ours", "perfs"])
@pytest.mark.parametrize("mode", ["", "-I 10", "-a -A", "-a --per-core", "-a --per-node"])
def test_both_read_the_counts_that_were_printed(recorder, mode):
    if "-a" in mode:
        need_root()
    # perf's own file is wrong after it has retried a group.
    events = EVENTS if recorder == HOTLINE else "task-clock,software/config=999/,{faults,cs}"
    flags = ("-x,", "record", "-o", "counts.data", "-e", events, *mode.split())
    printed = without_metrics(stat(*flags, "sleep", "0.02", program=recorder))
    assert len(printed) >= 4
    for reader in (HOTLINE, "perf"):
        read = stat("-x,", "report", "-i", "counts.data", program=reader)
        assert without_metrics(read) == printed


def test_pipes_both_ways(work):
    need("perf")
    for recorder, reader in ((HOTLINE, "perf"), ("perf", HOTLINE), (HOTLINE, HOTLINE)):
        flags = ("record", "-o", "-", "-e", "cs,faults")
        data = run(recorder, "stat", *flags, work, "f500", text=False).stdout
        read = run(reader, "stat", "-x,", "report", "-i", "-", input=data, text=False)
        assert 500 < counts(read.stderr.decode())["faults"] < 700


def test_the_commands_output_stays_out_of_the_pipe():
    result = hotline("stat", "record", "-o", "-", "printf", "%s%s", "no", "ise", text=False)
    assert result.stderr == b"noise"
    assert b"noise" not in result.stdout


def test_a_report_adds_up_differently():
    need_root()
    by_cpu = table(stat("-x,", "record", "-a", "-A", "-e", "faults", "true"))
    by_socket = table(stat("report", "-x,", "--per-socket"))
    assert sum(int(row[2]) for row in by_socket) == sum(int(row[1]) for row in by_cpu)
    assert "has no counts by thread" in stat("report", "--per-thread", status=1)


def test_too_many_threads_leave_the_old_file():
    script = """
import sys, threading
threading.stack_size(2**16)
for _ in range(2729):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
print(flush=True)
sys.stdin.read()"""
    Path("perf.data").write_text("earlier")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with background(sys.executable, "-c", script, **pipes) as crowd:
        crowd.stdout.readline()
        assert "at most 2729 threads" in stat("record", "-ecs", "-p", crowd.pid, "true", status=1)
    assert Path("perf.data").read_text() == "earlier"


def test_files_that_hold_no_counts():
    assert "perf.data" in stat("report", status=1)
    need("perf")
    run(
        "perf", "record", "-B", "-N", "--no-bpf-event", "-o", "perf.data", "-e", "cpu-clock", "true"
    )
    assert "hotline report" in stat("report", status=1)


def test_a_count_for_a_thread_that_is_not_there_is_refused():
    stat("record", "-e", "cs", "true")
    data = bytearray(Path("perf.data").read_bytes())
    record = data.index(struct.pack("<IHH", 76, 0, 48))
    struct.pack_into("<I", data, record + 20, 1000)
    Path("perf.data").write_bytes(data)
    assert "perf.data has a damaged STAT record" in stat("report", status=1)
