"""`hotline jitdump`, on public dumps and on dumps with one fault each."""

import csv
import json
import os
import struct
from pathlib import Path

import pytest

from support import CORPUS, hotline, need_corpus

A, B, SIZE = 0x10000, 0x20000, 0x100


def header(version=1, flags=0):
    return struct.pack("<6I2Q", 0x4A695444, version, 40, 62, 0, 42, 0, flags)


def record(kind, body=b"", time=1000):
    return struct.pack("<IIQ", kind, 16 + len(body), time) + body


def load(address, name=b"f", index=None, code=b"\x90" * SIZE, **options):
    fields = struct.pack("<2I4Q", 42, 42, address, address, SIZE, index or address)
    return record(0, fields + name + b"\0" + code, **options)


def lines(address, offsets=(0, SIZE), count=None):
    entries = [struct.pack("<QII", address + offset, 7, 0) + b"a.c\0" for offset in offsets]
    return record(2, struct.pack("<2Q", address, count or len(entries)) + b"".join(entries))


def unwinding(start=0, size=SIZE, header_first=False):
    cie = struct.pack("<2I", 20, 0) + b"\x01zR\0\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01\0\0"
    frames = cie + struct.pack("<IIiI4xI", 16, 28, start - SIZE - 32, size, 0)
    table = b"\x01\x1b\x03\x3b" + struct.pack("<iIii", -52, 1, start - SIZE - 48, -24)
    data = table + frames if header_first else frames + table
    return record(4, struct.pack("<3Q", len(data), len(table), len(data)) + data)


def move(index):
    return record(1, struct.pack("<2I5Q", 42, 42, B, A, B, SIZE, index))


def on_dump(parts, *action, **options):
    Path("jit-42.dump").write_bytes(b"".join(parts))
    return hotline("jitdump", *action, "jit-42.dump", **options)


SOUND = [header(), lines(A), unwinding(), load(A), move(A), record(3)]

# The parts of the dump, which of them is at fault, and words of the finding.
FAULTS = {
    "empty": ([b""], 0, "empty"),
    "magic": ([b"#!/bin/sh" * 9], 0, "not a jitdump"),
    "version": ([header(version=2)], 0, "version 2"),
    "flags": ([header(flags=2)], 0, "unknown flags"),
    "cut header": ([header()[:20]], 0, "cut short"),
    "cut prefix": ([header(), load(A), load(B)[:9]], 2, "cut short"),
    "cut record": ([header(), load(A), load(B)[:-1]], 2, "cut short"),
    "no size": ([header(), bytes(32)], 1, "less than the prefix"),
    "small": ([header(), record(0, bytes(8))], 1, "do not fit"),
    "too many lines": ([header(), lines(A, count=1 << 60), load(A)], 1, "do not fit"),
    "line after": ([header(), lines(A, (0, SIZE + 1)), load(A)], 1, "outside"),
    "line before": ([header(), lines(A, (-1, SIZE)), load(A)], 1, "outside"),
    "bias": ([header(), lines(A, (0x40, SIZE + 0x30)), load(A)], 1, "biased"),
    "no load": ([header(), load(A), lines(B)], 2, "no load"),
    "lines too late": ([header(), load(A), lines(A)], 2, "comes before the LOAD"),
    "batch": ([header(), lines(A), lines(B), load(A), load(B)], 2, "wrong order"),
    "after close": ([header(), record(3), load(A)], 2, "perf stops"),
    "short unwind": ([header(), unwinding(size=SIZE // 2), load(A)], 1, "does not cover"),
    "misplaced unwind": ([header(), unwinding(start=SIZE), load(A)], 1, "does not cover"),
    "header first": ([header(), unwinding(header_first=True), load(A)], 1, "wrong order"),
    "unwind alone": ([header(), load(A), unwinding()], 2, "no LOAD"),
    "no code": ([header(), load(A, code=b"")], 1, "only 0 bytes"),
    "padding": ([header(), load(A, code=bytes(SIZE + 6))], 1, "padding"),
    "same index": ([header(), load(A), load(B, index=A)], 2, "code_index"),
    "stray move": ([header(), load(A), move(5)], 2, "no earlier LOAD"),
    "wall clock": ([header(), load(A, time=17 * 10**17)], 1, "wall clock"),
}


def test_a_sound_dump_has_no_findings():
    result = on_dump(SOUND, "check")
    assert result.stdout + result.stderr == ""


@pytest.mark.parametrize("fault", FAULTS)
def test_check_says_what_is_wrong_and_where(fault):
    parts, culprit, words = FAULTS[fault]
    start = f"offset {len(b''.join(parts[:culprit]))}: "
    findings = on_dump(parts, "check", status=1).stdout.splitlines()
    assert any(
        line.startswith(start) and ": error: " in line and words in line for line in findings
    )


def test_warnings_are_counted_and_are_no_failure():
    result = on_dump([header(), *[record(99, bytes(8))] * 3], "check")
    assert result.stdout.count("\n") == 1 and "(and 2 more like it)" in result.stdout


def test_a_record_too_large_for_hotline_gets_a_warning():
    size = (64 << 20) + 1
    Path("jit-42.dump").write_bytes(header() + struct.pack("<IIQ", 3, size, 0))
    os.truncate("jit-42.dump", len(header()) + size)
    assert "over 64 MB" in hotline("jitdump", "check", "jit-42.dump").stdout


def test_info_and_list():
    parts = [*SOUND[:-1], record(99, bytes(8)), load(B, name=b"\x1b[2J"), record(3)]
    info = json.loads(on_dump(parts, "info", "--json").stdout)
    assert (info["schema"], info["version"], info["pid"], info["code_bytes"]) == (1, 1, 42, 512)
    counts = {"load": 2, "move": 1, "debug_info": 1, "close": 1, "unwinding_info": 1, "unknown": 1}
    assert info["records"] == counts
    listing = on_dump(parts, "list").stdout
    assert len(listing.splitlines()) == len(parts)
    assert "\x1b" not in listing + on_dump(parts, "info").stdout


def test_info_reads_a_cut_dump_with_a_warning():
    result = on_dump([header(), load(A), load(B)[:-1]], "info", "--json")
    assert json.loads(result.stdout)["records"]["load"] == 1
    assert "cut or damaged" in result.stderr
    assert "not a jitdump" in on_dump([bytes(64)], "info", status=1).stderr


@pytest.mark.parametrize("words", [[], ["info"], ["mend", "x"], ["check", "--json", "x"]])
def test_wrong_usage(words):
    hotline("jitdump", *words, status=2)


def test_info_matches_the_public_dumps():
    need_corpus()
    table = (CORPUS / "jitdump" / "expected.tsv").read_text().splitlines()
    assert len(table) > 1
    for expected in csv.DictReader(table, delimiter="\t"):
        dump = CORPUS / "jitdump" / expected.pop("file")
        info = json.loads(hotline("jitdump", "info", "--json", dump).stdout)
        info.update(info["records"])
        info.update(code_load=info["load"], code_move=info["move"])
        assert {column: str(info[column]) for column in expected} == expected
