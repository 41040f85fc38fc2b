"""While V8 makes, moves and frees code, a sample has the right name or none."""

import bisect
import re

import pytest

from support import hotline
from support.node import SOURCES, on_versions
from support.stalls import HUGE_RING

COLLECTOR = ("--expose-gc", "--compact-on-every-full-gc")
NUMBERED = re.compile(r"\b(?:outer|inner|file)_(\d+)")


def read_samples():
    """Each one's time in nanoseconds, and the text of its stack with source files."""
    text = hotline("script", "--ns", "-F", "time,ip,sym,srcline").stdout
    for sample in filter(str.strip, text.split("\n\n")):
        time, stack = sample.split(":", 1)
        yield int(time.replace(".", "")), stack


def check_against_the_log(node, *flags):
    command = (node, *COLLECTOR, *flags, SOURCES / "churn.js", 1000)
    log = hotline("record", "-k", "mono", "-F", "4000", *HUGE_RING, *command).stdout
    turns = [tuple(map(int, line.split())) for line in log.splitlines()]
    starts = [start for _, start, _ in turns]
    in_turns, named, seen = 0, 0, set()
    for time, stack in read_samples():
        number, start, end = turns[bisect.bisect(starts, time) - 1]
        truth = {number} if start <= time <= end else set()
        found = set(map(int, NUMBERED.findall(stack)))
        # A function's file also runs once by itself, outside any turn.
        assert found <= truth or not (truth or "outer_" in stack or "inner_" in stack), stack
        if truth and "start_thread" not in stack:
            in_turns += 1
            named += bool(found)
            seen |= found
    assert len(seen) >= 20 and named >= 0.8 * in_turns


@on_versions("default", "node20", "node24")
def test_no_sample_has_a_wrong_name(node):
    check_against_the_log(node)


@pytest.mark.sweep
@pytest.mark.parametrize("flag", ["--stress-flush-code", "--always-sparkplug", "--jitless"])
@on_versions(among=("node20", "node24"))
def test_nor_with_other_lifetimes_of_code(node, flag):
    check_against_the_log(node, flag)
