"""Exact figures of the views, on made-up recordings of waits."""

import gzip
import json
import struct
from pathlib import Path

import pytest

from support import folded, hotline, report
from support.perfdata import CALLCHAIN, RAW, USER, USUAL, Event, Recording
from support.waits import plain_rows, times

MS = 10**6
RUNNABLE, SLEEPING, DISK = 1, 2, 3
CONTEXT_SWITCHES, BPF_OUTPUT = 3, 10
WITHOUT_TIME = 2**64 - 2**32


def recording(waits, **options):
    data = Recording(Event(), waits, **options)
    data.comm(7, "app")
    data.mmap(7, 0x1000, 0x1000, "/none/busy")
    data.mmap(7, 0x2000, 0x1000, "/none/waiting")
    for step in range(1, 11):
        data.sample(7, 0x1010, time=(1000 + step) * MS, period=MS)
    return data


def own_recording(sleep_ms=60, path="perf.data", raw=None):
    """10 ms of running from 1.000 s on, then a sleep, 20 ms for the disk and 10 ms for a CPU."""
    data = recording(Event("offcpu-time", USUAL | RAW, config=CONTEXT_SWITCHES))
    end = 1010
    for state, length in ((SLEEPING, sleep_ms), (DISK, 20), (RUNNABLE, 10)):
        end += length
        details = raw or struct.pack("<HH", state, 0)
        data.sample(7, 0x2010, time=end * MS, event=1, period=length * MS, raw=details)
    return data.write(path)


def test_states_add_up_to_wall_time():
    own_recording()
    expected = {"running": 10 * MS, "sleeping": 60 * MS, "disk": 20 * MS, "runnable": 10 * MS}
    assert times("state") == expected
    assert sum(times("state", event="offcpu-time").values()) == 90 * MS
    assert [event["name"] for event in report()["events"]] == ["cpu-clock", "offcpu-time"]
    assert [event["name"] for event in report("perf.data", "-s", "state")["events"]] == ["wall"]
    assert plain_rows()[0][:3] == ["60.00%", "60.0 ms", "sleeping"]


def test_a_wait_counts_for_its_part_of_the_chosen_times():
    own_recording()
    assert times("state", flags=("--time", "1.050,1.075")) == {"sleeping": 20 * MS, "disk": 5 * MS}
    slices = times("time", event="offcpu-time", flags=("--time-quantum", "25ms"))
    assert slices == {1.0: 15 * MS, 1.025: 25 * MS, 1.05: 25 * MS, 1.075: 25 * MS}


def test_exports_carry_times():
    own_recording()
    assert sum(folded("perf.data", "-e", "wall").values()) == 100 * MS
    assert sum(folded("perf.data", "-e", "wall", "--weight", "samples").values()) == 13
    assert sum(folded().values()) == 10

    hotline("export", "-f", "speedscope", "-e", "wall", "-o", "out.json")
    (profile,) = json.loads(Path("out.json").read_text())["profiles"]
    assert (profile["unit"], sum(profile["weights"])) == ("nanoseconds", 100 * MS)

    hotline("export", "-f", "pprof", "-e", "wall", "-o", "out.gz")
    strings = gzip.decompress(Path("out.gz").read_bytes())
    assert b"wall" in strings and b"nanoseconds" in strings

    hotline("export", "-f", "firefox", "-e", "wall", "-o", "out.json")
    profile = json.loads(Path("out.json").read_text())
    assert profile["meta"]["interval"] == 1
    assert [time for _, time, _ in profile["threads"][0]["samples"]["data"]] == list(range(100))

    hotline("export", "-f", "svg", "-o", "out.svg")
    assert "100 ms of wall" in Path("out.svg").read_text()


def test_diff_compares_waits():
    for path, sleep_ms in (("before", 170), ("similar", 190), ("after", 570)):
        own_recording(sleep_ms, path)
    gate = ("diff", "-e", "wall", "--fail-above", "10", "before")
    hotline(*gate, "similar")
    assert "slower   [waiting]  200 ms -> 600 ms" in hotline(*gate, "after", status=1).stdout


def test_damaged_details_are_reported():
    own_recording(raw=struct.pack("<HH", 9, 0))
    assert "waits that are damaged were skipped" in hotline("report").stderr


def test_a_recording_without_waits_says_how_to_get_them():
    data = Recording()
    data.sample(7, 0x1010)
    data.write()
    assert "record with --off-cpu" in hotline("report", "-e", "wall", status=1).stderr


def check_perfs_recording():
    assert times("dso") == {"busy": 10 * MS, "waiting": 90 * MS}
    assert times("state") == {"running": 10 * MS, "sleeping": 90 * MS}
    assert max(folded("perf.data", "-e", "wall"), key=len) == ("app", "[busy]", "[waiting]")
    assert plain_rows()[0][:3] == ["90.00%", "90.0 ms", "sleeping"]
    assert "Time" not in hotline("report", "-s", "sym").stdout


def test_perfs_sums_of_waits():
    data = recording(Event("offcpu-time", config=BPF_OUTPUT))
    data.sample(7, 0x2010, WITHOUT_TIME, event=1, period=90 * MS, chain=[USER, 0x2010, 0x1020])
    data.write()
    check_perfs_recording()


@pytest.mark.parametrize("order", "<>")
def test_perfs_waits_in_raw_data(order):
    data = recording(Event("offcpu-time", USUAL & ~CALLCHAIN | RAW, config=BPF_OUTPUT), order=order)
    for time, length in ((1050 * MS, 40), (WITHOUT_TIME, 50)):
        raw = data.pack("ii", 7, 7) + data.words([length * MS, 3, USER, 0x2010, 0x1020, 0])
        data.sample(0, 2**63, time, event=1, raw=raw + bytes(4))
    data.write()
    check_perfs_recording()
