"""Reading recordings of waits."""

import re

from support import ROOT, folded, hotline, report

SOURCES = ROOT / "tests" / "waits"


def times(*keys, data="perf.data", event="wall", flags=()):
    """Nanoseconds by the values of these sort keys; by the value itself if there is one key."""
    (found,) = report(data, "-e", event, "-s", ",".join(keys), *flags)["events"]
    return {
        tuple(row[key] for key in keys) if len(keys) > 1 else row[keys[0]]: row["period"]
        for row in found["rows"]
    }


def wall_stacks(*flags, data="perf.data"):
    """Nanoseconds by stack."""
    return folded(data, "-e", "wall", *flags)


def time_in(stacks, name):
    """The time of the stacks that have a function of this name, of any class."""
    return sum(
        time
        for stack, time in stacks.items()
        if any(frame == name or frame.endswith("." + name) for frame in stack)
    )


def plain_rows(*flags, data="perf.data"):
    """The cells of the plain report's rows: share, time, state, thread, function and call."""
    text = hotline("report", "-i", data, *flags).stdout.split("# Call graph")[0]
    return [
        re.split(r"\s\s+", line.strip().replace("[.] ", ""))
        for line in text.splitlines()
        if line.strip() and not line.startswith("#")
    ]
