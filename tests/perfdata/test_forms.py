"""Forms of perf.data that the perf at hand does not write."""

import os
import select
import subprocess
from pathlib import Path

import pytest

from support import HOTLINE, background, hotline, report
from support import perfdata as pd
from support.perfdata import KERNEL, USER, USER_DEFERRED, Event, Recording

KERNEL_IP = 0xFFFFFFFF81000010


def script(fields, *arguments, path="perf.data"):
    """The words of each line that has any."""
    text = hotline("script", "-i", path, "-F", fields, *arguments).stdout
    return [line.split() for line in text.splitlines() if line.strip()]


def with_process(*events, **options):
    data = Recording(*events, **options)
    data.comm(7, "app")
    data.mmap(7, 0x1000, 0x1000, "/nowhere/app")
    return data


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("attr_size", [96, 128, 144, 512])
def test_byte_orders_and_attr_sizes(order, attr_size, pipe):
    events = Event("first"), Event("second", pd.IDENTIFIER | pd.IP | pd.TID | pd.TIME, period=9)
    data = with_process(*events, order=order, attr_size=attr_size)
    data.sample(7, 0x1020, time=2000, tid=8, event=1)
    data.sample(7, 0x1010, time=1000, period=5, cpu=3, chain=[USER, 0x1010, 0x1234])
    data.write(pipe=pipe)
    assert script("pid,tid,cpu,time,period,event,ip,dso") == [
        ["7/7", "[003]", "0.000001:", "5", "first:"],
        ["10", "(/nowhere/app)"],
        ["234", "(/nowhere/app)"],
        ["7/8", "0.000002:", "9", "second:", "1020", "(/nowhere/app)"],
    ]


@pytest.mark.parametrize("kind", [81, 83])
def test_records_straddle_compressed_pieces(kind):
    data = with_process()
    for n in range(50000):  # more than is kept in memory
        data.sample(7, 0x1000 + n % 4000, time=n + 1, period=n)
    data.compress(kind)
    result = report(data.write())
    assert result["events"][0]["period"] == sum(range(50000))
    assert not result["quality"]["recovered"]


def test_directory_is_merged_by_time():
    data = with_process()
    Path("perf.data").mkdir()
    data.features[24] = data.pack("Q", 1)
    data.write("perf.data/data")
    data.take_records()
    data.sample(7, 0x1010, time=10)
    data.sample(7, 0x1010, time=30)
    Path("perf.data/data.0").write_bytes(data.take_records())
    data.comm(7, "renamed", time=20)
    data.compress()
    Path("perf.data/data.1").write_bytes(data.take_records())
    Path("perf.data/data.2").touch()
    assert script("comm") == [["app"], ["renamed"]]


@pytest.mark.parametrize("order", "<>")
def test_group_read_gives_each_counter_its_rise(order):
    layout = {"sample_type": pd.USUAL | pd.READ, "read_format": pd.FORMAT_ID | pd.FORMAT_GROUP}
    data = with_process(Event("leader", **layout), Event("member", **layout), order=order)
    for time, (leader, member) in enumerate([(10, 3), (25, 3), (30, 10)], 1):
        data.sample(7, 0x1010, time, read=[2, leader, 100, member, 101])
    data.write()
    assert [" ".join(line) for line in script("cpu,period,event")] == [
        f"[000] {rest}:" for rest in ("10 leader", "3 member", "15 leader", "5 leader", "7 member")
    ]


@pytest.mark.parametrize("order", "<>")
def test_deferred_chains_are_joined_or_cut(order):
    data = with_process(order=order)
    for time, cookie in enumerate([55, 55, 66], 1):
        data.sample(7, KERNEL_IP, time, chain=[KERNEL, KERNEL_IP, USER_DEFERRED, cookie])
    data.deferred_chain(9, 66, [0x1999], time=4)  # of another thread
    data.deferred_chain(7, 55, [0x1010, 0x1020], time=5)
    data.write()
    kernel = f"{KERNEL_IP:x}"
    assert [line[0] for line in script("ip")] == [kernel, "10", "20"] * 2 + [kernel, "f" * 16]


def test_fields_after_branches_with_counters():
    counters, hardware_index = 1 << 19, 1 << 17
    sample_type = pd.USUAL | pd.RAW | pd.BRANCH_STACK | pd.WEIGHT
    data = with_process(Event("x", sample_type, branch_sample_type=counters | hardware_index))
    data.sample(7, 0x1010, branches=[1, 99, 0xA, 0xB, 2 | 7 << 4, 98], weight=42)
    data.write()
    assert script("weight,brstack") == [["42", "0xa/0xb/P/-/-/7/"]]


@pytest.mark.parametrize("timed", [False, True])
def test_records_without_times_apply_in_file_order(timed):
    data = with_process(Event("x", pd.IP | pd.TID | (pd.TIME if timed else 0), sample_id_all=False))
    data.sample(7, 0x1010, time=10)
    data.mmap(7, 0x1000, 0x1000, "/nowhere/other")
    data.sample(7, 0x1010, time=20)
    data.write()
    assert script("ip,dso") == [["1010", "(/nowhere/app)"], ["1010", "(/nowhere/other)"]]


def test_unknown_content_is_skipped_and_counted():
    data = with_process()
    data.add(40, bytes(16))
    data.add(200, bytes(8))
    data.records.append(data.encode(71, data.words([24, 0, 0, 0, 0])) + b"\x09\0\0\0\0\0\x08\0" * 3)
    data.embed(99, b"of a kind yet to come")
    data.features[77] = b"new"
    data.sample(7, 0x1010)
    result = report(data.write())
    assert result["events"][0]["samples"] == 1
    assert not result["quality"]["recovered"]
    stats = " ".join(hotline("report", "--stats").stdout.split())
    for part in ("UNKNOWN events: 2", "SAMPLE events: 1", "features: 1", "embedded data: 1"):
        assert part in stats
    assert "unknown(77)" in hotline("report", "--header-only").stdout


def test_embedded_data_is_joined_and_versioned():
    data = with_process()
    data.embed(2, b"a warning in several pieces\0", piece_size=8)
    data.embed(2, b"from the future\0", version=2)
    warnings = report(data.write())["warnings"]
    assert "a warning in several pieces" in warnings
    assert any("version 2" in warning for warning in warnings)
    assert "from the future" not in warnings


def test_losses_that_perf_repeats_count_once():
    data = with_process()
    data.lost(30, time=5)
    data.add_side(13, data.words([30]), 0, time=0)  # perf's own total
    data.add_side(13, data.words([4]), 0, time=6)  # by the hardware
    data.add_side(13, data.words([500]), 0, time=0, misc=1 << 15)  # by a filter
    assert report(data.write())["quality"]["lost_samples"] == 34


def test_header_and_event_list():
    with_process(Event("first"), Event("second\x1b"), arch="riscv64").write()
    assert hotline("report", "--events").stdout == "first\nsecond\\x1b\n"
    header = hotline("report", "--header-only").stdout
    assert "# hostname : builder\n" in header
    assert "# arch : riscv64\n" in header
    assert "sample_type = IP|TID|TIME|CALLCHAIN|CPU|PERIOD|IDENTIFIER" in header


@pytest.mark.threads
def test_live_pipe_is_printed_behind_the_watermark():
    data = with_process()
    command = HOTLINE, "script", "-i", "-", "-F", "comm,period"
    with background(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        data.sample(7, 0x1010, time=20, period=2)
        data.end_round()
        data.sample(7, 0x1010, time=40, period=4)
        data.sample(7, 0x1010, time=10, period=1)
        data.end_round()
        process.stdin.write(data.pipe_header() + data.take_records())
        early = b""
        while early.count(b"\n") < 2:
            assert select.select([process.stdout], [], [], 60)[0]
            piece = os.read(process.stdout.fileno(), 4096)
            assert piece
            early += piece
        assert early.split() == [b"app", b"1", b"app", b"2"]

        data.comm(7, "renamed", time=30)
        rest, _ = process.communicate(data.take_records(), timeout=60)
        assert rest.split() == [b"renamed", b"4"]
        assert process.returncode == 0
