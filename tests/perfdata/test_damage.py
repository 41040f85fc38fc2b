"""Damaged recordings give every whole record with a warning, or one clear line.

tests/unit/test_perfdata.c cuts at every byte; this checks what the user sees.
"""

import json
import random
import struct
from pathlib import Path

import pytest

from support import hotline, need, report, run
from support import perfdata as pd

SAMPLES = 200


@pytest.fixture(scope="module")
def contents():
    data = pd.Recording(pd.Event("first"), pd.Event("second"))
    data.comm(7, "app")
    for n in range(SAMPLES):
        data.sample(7, 0x1000 + n, time=n + 1, event=n % 2)
    return data.as_file()


def recovered_samples(damaged, cause):
    Path("perf.data").write_bytes(damaged)
    result = report()
    assert result["quality"]["recovered"]
    assert any(cause in warning and "perf.data" in warning for warning in result["warnings"])
    return sum(event["samples"] for event in result["events"])


def refusal(damaged):
    Path("perf.data").write_bytes(damaged)
    result = hotline("report", "--json", status=1)
    assert result.stdout == ""
    assert result.stderr.count("\n") == 1 and "perf.data" in result.stderr
    return result.stderr


def whole_samples(contents, end):
    return sum(kind == 9 and at + size <= end for at, kind, size in pd.records(contents))


def test_cuts(contents):
    start, _ = pd.data_section(contents)
    for end in (0, 5, 12, 60, 103, start - 1):
        refusal(contents[:end])
    for end in [
        start,
        len(contents) - 1,
        *random.Random(1).sample(range(start, len(contents)), 20),
    ]:
        assert recovered_samples(contents[:end], "cut short") == whole_samples(contents, end)


def test_data_size_of_zero(contents):
    start, size = pd.data_section(contents)
    unsized = contents[:48] + bytes(8) + contents[56:]
    assert recovered_samples(unsized[: start + size - 3], "size is 0") == SAMPLES - 1
    assert recovered_samples(unsized, "size is 0") == SAMPLES
    assert [event["name"] for event in report()["events"]] == ["first", "second"]


def test_hole_in_a_file_of_unknown_size(contents):
    at, _, size = list(pd.records(contents))[50]
    end = sum(pd.data_section(contents))
    damaged = contents[:48] + bytes(8) + contents[56:at] + bytes(size) + contents[at + size : end]
    assert recovered_samples(damaged, f"byte {at}") == SAMPLES - 1


def test_missing_features(contents):
    end = sum(pd.data_section(contents))
    assert recovered_samples(contents[:end], "feature") == SAMPLES
    assert recovered_samples(contents[:72] + bytes(32) + contents[104:end], "feature") == SAMPLES


@pytest.mark.parametrize("size", [0, 0xFFF8])
def test_records_after_a_damaged_one(contents, size):
    at = list(pd.records(contents))[50][0]
    damaged = contents[: at + 6] + struct.pack("<H", size) + contents[at + 8 :]
    assert recovered_samples(damaged, f"byte {at}") == SAMPLES - 1


def test_cut_pipe():
    data = pd.Recording()
    data.sample(7, 1)
    data.sample(7, 2)
    result = hotline("report", "--json", "-i", "-", input=data.as_pipe()[:-9], text=False)
    parsed = json.loads(result.stdout)
    assert parsed["events"][0]["samples"] == 1 and parsed["quality"]["recovered"]
    assert "no event" in refusal(data.as_pipe()[:16])


def test_foreign_and_future_files():
    assert "not a perf.data" in refusal(b"\x7fELF" + bytes(200))
    assert "version 1" in refusal(b"PERFFILE" + bytes(200))
    assert "does not know" in refusal(pd.Recording(pd.Event("x", pd.USUAL | 1 << 40)).as_file())


@pytest.mark.once
def test_decompression_bomb():
    data = pd.Recording()
    # One zstd frame of run-length blocks, whose bytes read as records of 2056 bytes.
    block = (128 * 1024 << 3 | 2).to_bytes(3, "little") + b"\x08"
    data.add(81, b"\x28\xb5\x2f\xfd\x00\x58" + block * 2000)
    assert "limit" in refusal(data.as_file())


def test_killed_perf_record():
    need("perf")
    busy = "while [ $(stat -c %s perf.data) -lt 40000 ]; do :; done; kill -9 $PPID"
    perf = "perf record -N --no-bpf-event -m 4 -e cpu-clock:u -F 5000 -o perf.data"
    run(*perf.split(), "sh", "-c", busy, status=-9)
    result = report()
    assert result["quality"]["recovered"]
    assert result["events"][0]["name"] == "cpu-clock:u"
    assert result["events"][0]["samples"] > 0
