"""Recording the JIT of tests/jit, and holding each sample against the truth that it carries."""

import re
from collections import Counter
from pathlib import Path

from support import folded, hotline, in_order, report, share
from support.stalls import ROOMY_RING
from support.stock_perf import perf

MEMORY = 0x200000000000
CODE_SIZE = 0x80
START = ("memory", "open .")
UNNAMED = None

SAMPLING = ("-F", "4000", *ROOMY_RING)
HOTLINE_FLAGS = (*SAMPLING, "--call-graph", "auto,4096")
PERF_FLAGS = {
    "perf": ("-k", "mono", "--call-graph", "dwarf,1024"),
    "perf-no-clock": ("--call-graph", "dwarf,1024"),
    "perf-injected": ("-k", "mono", "--call-graph", "dwarf,1024"),
}


def define(slot, name, line=10):
    return (f"emit {slot}", f"lines {slot} {name}.src:{line}", f"load {slot} {name}")


def hot(slot, name, line=10):
    return (*define(slot, name, line), f"run {slot} {name}")


def map_line(slot, name):
    return f"{MEMORY + slot * CODE_SIZE:x} {CODE_SIZE:x} {name}\n"


def write_map(text):
    return f"sh printf %s '{text}' >>$MAP"


def record_with(recorder, *command):
    """Leaves perf.data, and gives the JIT's pid. Hotline's recording must need no other file."""
    event = ("-e", "cpu-clock:u")
    if recorder == "hotline":
        pid = int(hotline("record", *event, *HOTLINE_FLAGS, "--", *command).stdout.split()[0])
        for file in (*Path().rglob("jit-*.dump"), Path(f"/tmp/perf-{pid}.map")):
            file.unlink(missing_ok=True)
        return pid
    flags = (
        "-o",
        "perf.data",
        "-N",
        "-B",
        "--no-bpf-event",
        *event,
        *SAMPLING,
        *PERF_FLAGS[recorder],
    )
    pid = int(perf("record", *flags, "--", *command).stdout.split()[0])
    if recorder == "perf-injected":
        Path("perf.data").rename("raw.data")
        perf("inject", "--jit", "-i", "raw.data", "-o", "perf.data")
    return pid


def samples_by(key, truth, result):
    """The samples of the function that ran as `truth`, without those of the JIT itself."""
    counts = Counter()
    for row in result["events"][0]["rows"]:
        if row["comm"] == truth and row["dso"].startswith(("[jit", "[anon", "jitted-", "late.so")):
            counts[row[key]] += row["samples"]
    assert counts.total() >= 10, (truth, result)
    return counts


def jit_warnings(result):
    return "\n".join(w for w in result["warnings"] if re.search(r"JIT|jitdump|perf-\d+\.map", w))


def check(expected, data="perf.data", **options):
    """
    `expected` maps each truth to its hot line, to "" for none, or to UNNAMED. Gives the warnings
    about JIT code; which others there are depends on where the stray samples fell.
    """
    result = report(data, "-s", "comm,dso,sym,srcline", **options)
    for truth, line in expected.items():
        names = samples_by("sym", truth, result)
        if line is UNNAMED:
            assert all(name.startswith(("0x", "[")) for name in names), names
            continue
        assert set(names) == {truth}, result["warnings"]
        lines = samples_by("srcline", truth, result)
        if line:
            assert lines[line] >= 0.8 * lines.total(), lines
        else:
            assert not any(".src" in found for found in lines), lines
    return jit_warnings(result)


def check_stacks(*truths):
    """The margin is for a map's functions, whose last instruction cannot be told from the rest."""
    stacks = folded()
    for truth in truths:

        def is_whole(stack, truth=truth):
            callers = stack[: stack.index(truth, 1)]
            return in_order(callers, "main") and callers[-1] == "call_generated"

        assert share(stacks, is_whole, lambda s, t=truth: s[0] == t and t in s[1:], 10) > 0.95, (
            stacks
        )
        assert share(stacks, lambda s, t=truth: t in s[1:], lambda s, t=truth: s[0] == t, 10) > 0.8
