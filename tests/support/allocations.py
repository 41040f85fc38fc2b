"""Reading the results of `record --alloc`."""

from collections import Counter

from support import ROOT, report

SOURCES = ROOT / "tests" / "allocations"
MB = 1 << 20


def amounts(event, key="sym", data="perf.data"):
    """The bytes of `event` for each value of a sort key, the largest first."""
    events = report(data, "-e", event, "-s", key)["events"]
    rows = [row for found in events if found["name"] == event for row in found["rows"]]
    return Counter({row[key]: row["period"] for row in rows})


def allocated(key="sym", data="perf.data"):
    return amounts("alloc-bytes", key, data)


def live(key="sym", data="perf.data"):
    return amounts("live-bytes", key, data)


def marked_line(source, comment):
    """The place of the first line that has a comment, as the end of a `srcline`."""
    text = (SOURCES / source).read_text()
    number = text[: text.index(comment)].count("\n") + 1
    return f"{source}:{number}"
