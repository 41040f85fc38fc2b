"""Public recordings from many versions of perf, against what perf itself makes of them."""

import csv
from collections import Counter

import pytest

from support import CORPUS, hotline, need_corpus, report

FOLDER = CORPUS / "perf-data"


def expectations():
    if not FOLDER.is_dir():
        return [{"file": "none"}]
    with open(FOLDER / "expected.tsv", newline="") as table:
        return list(csv.DictReader(table, delimiter="\t"))


def check_top(rows, key, expected):
    """A "-" stands for a value on which the versions of perf disagree."""
    samples = Counter()
    for row in rows:
        samples[row[key]] += row["samples"]
    name, count = expected[f"top_{key}"], expected[f"top_{key}_samples"]
    assert name == "-" or samples[name] == max(samples.values()), samples.most_common(3)
    assert count == "-" or samples[name] == int(count)


@pytest.mark.parametrize("expected", expectations(), ids=lambda row: row["file"])
def test_public_recording(expected):
    need_corpus()
    path = FOLDER / expected["file"]
    result = report(path, "-s", "comm,dso")
    events = result["events"]
    assert len(events) == int(expected["events"])
    assert sum(event["samples"] for event in events) == int(expected["samples"])
    assert sum(event["period"] for event in events) == int(expected["period_sum"])
    assert not result["quality"]["recovered"]
    rows = [row for event in events for row in event["rows"]]
    check_top(rows, "comm", expected)
    # Here cycles:u has skidded into the kernel, which perf does not recognise.
    if expected["file"] in ("lpd-sleep.data", "lpd-sleep-z2.data"):
        expected = expected | {"top_dso": "[kernel.kallsyms]"}
    check_top(rows, "dso", expected)

    piped = hotline("script", "-i", "-", "-G", input=path.read_bytes(), text=False)
    assert piped.stdout.count(b"\n") == int(expected["samples"])
