"""Shares, lines and callers are right, however the recording is made and however fast calls are."""

import re

import pytest

from support import hotline, in_order, rows, share
from support.interpreters import plain_stacks, public_command, record_as_plain_user, record_attached
from support.php import PLAIN_AND_TRACING, TWO_BUILDS, WORK, is_compiled, on_builds
from support.recording import FAST
from support.runtimes import hot_line

pytestmark = [pytest.mark.runtimes, pytest.mark.once]

SHORT_CHAINS = [["burst", "a1", "a2", "a3"], ["burst", "b1", "array_map", "b2", "b3"]]


def check_split(php):
    stacks = plain_stacks()
    heavy = share(stacks, lambda s: "Shop::heavy" in s, among=lambda s: "spin" in s, at_least=500)
    assert heavy == pytest.approx(0.75, abs=0.03)

    callers = ["_start", "{main}", "split", "Shop::open", "array_map", "zend_call_function"]
    callers += [f"{{closure:{hot_line(WORK, 'CLOSURE')}}}", "Shop::serve", "Shop::heavy", "spin"]
    assert share(stacks, lambda s: in_order(s, *callers), lambda s: "Shop::heavy" in s) >= 0.95
    assert share(stacks, lambda stack: "[unread]" in stack) < 0.05

    hottest = rows("perf.data", "--frames", "program", "-s", "sym,srcline,tier")[0]
    assert hottest["sym"] == "mix" and hottest["srcline"].endswith(hot_line(WORK))
    assert hottest["tier"] == ("jit" if is_compiled(php) else "interpreted")


@on_builds("debian plain", "debian tracing")
def test_launched(php):
    hotline("record", *php, WORK, "split")
    check_split(php)


@on_builds("php85 function", among=[*TWO_BUILDS, "debian tracing", "php85 function"])
def test_attached(php):
    record_attached([*php, WORK, "split", "attach"])
    check_split(php)


@pytest.mark.parametrize("attach", [False, True], ids=["launched", "attached"])
@on_builds(among=["debian plain", "debian tracing"])
def test_as_a_plain_user(php, unprivileged, attach):
    record_as_plain_user(
        unprivileged, public_command(unprivileged, php, WORK, "split"), attach=attach
    )
    check_split(php)


def check_short_calls():
    def calls(stack):
        return [name for name in stack if re.fullmatch(r"burst|array_map|[ab]\d", name)]

    def is_possible(stack):
        found = calls(stack)
        return in_order(stack, "{main}", "short_calls", "burst") and any(
            found == chain[: len(found)] for chain in SHORT_CHAINS
        )

    stacks = plain_stacks()
    assert share(stacks, is_possible, among=calls, at_least=1000) > 0.995
    assert share(stacks, lambda stack: stack[1] == "_start", among=calls) >= 0.95
    assert share(stacks, lambda stack: "[unread]" in stack) < 0.05


@on_builds("php85 plain", "php85 tracing")
def test_no_impossible_stacks(php):
    hotline("record", *FAST, *php, WORK, "short_calls")
    check_short_calls()


@pytest.mark.parametrize("job", ["short_calls", "naps"])
@on_builds("debian tracing", among=["debian plain", "debian tracing"])
def test_no_impossible_stacks_as_a_plain_user(php, unprivileged, job):
    record_as_plain_user(unprivileged, public_command(unprivileged, php, WORK, job), *FAST)
    check_short_calls()


@on_builds("debian plain", among=[build for build in PLAIN_AND_TRACING if "plain" in build])
def test_code_that_takes_the_place_of_freed_code_has_its_own_name(php):
    hotline("record", *FAST, *php, WORK, "churn")
    named = set()
    for stack in plain_stacks():
        if "spin" in stack:
            included, parity = stack[stack.index("spin") - 2 : stack.index("spin")]
            number = int(re.fullmatch(r"\{include:(\d+)\.php\}", included)[1])
            assert parity == ("odd" if number % 2 else "even"), stack
            named.add(number)
    assert len(named) >= 150
