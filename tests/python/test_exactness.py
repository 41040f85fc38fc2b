"""Shares, lines and callers are right, however the recording is made and however fast calls are."""

import re
import runpy
import shutil
from collections import Counter

import pytest

from support import folded, hotline, in_order, share
from support.cpython import KINDS, SOURCES, minor_version, on_builds, public_copy
from support.interpreters import plain_stacks, record_as_plain_user, record_attached
from support.recording import FAST
from support.runtimes import hot_line, share_with_callers

pytestmark = [pytest.mark.runtimes, pytest.mark.once]
WORK = SOURCES / "work.py"
CALLS = runpy.run_path(str(SOURCES / "calls.py"))


def commonest_line(function):
    text = hotline("script", "--no-inline", "-F", "ip,sym,srcline").stdout
    return Counter(re.findall(rf" {function}\n +(.*)", text)).most_common(1)[0][0]


def check_split(python):
    stacks = plain_stacks()
    heavy = share(stacks, lambda s: "heavy" in s, among=lambda s: "spin" in s, at_least=500)
    assert heavy == pytest.approx(0.75, abs=0.03)
    serve = "Shop.serve" if minor_version(python) >= 11 else "serve"
    callers = ("_start", "<module>", "main", "split", serve, "heavy", "spin")
    assert share(stacks, lambda s: in_order(s, *callers), among=lambda s: "heavy" in s) >= 0.95
    assert share(stacks, lambda s: "[unread]" in s) < 0.05
    assert commonest_line("spin").endswith(hot_line(WORK))


@on_builds("debian")
def test_launched(python):
    hotline("record", python, WORK, "split")
    check_split(python)


@on_builds("python312", among=KINDS)
def test_attached(python):
    record_attached([python, WORK, "split", "attach"])
    check_split(python)


def as_plain_user(unprivileged, python, job, *flags, attach=False):
    for name in ("work.py", "calls.py"):
        shutil.copy(SOURCES / name, unprivileged.home)
    command = [public_copy(python, unprivileged.home.parent), "work.py", job]
    record_as_plain_user(unprivileged, command, *flags, attach=attach)


@pytest.mark.parametrize("attach", [False, True], ids=["launched", "attached"])
@on_builds("python314", among=KINDS)
def test_as_a_plain_user(python, unprivileged, attach):
    as_plain_user(unprivileged, python, "split", attach=attach)
    check_split(python)


def check_calls():
    stacks = plain_stacks()
    possible = share(stacks, CALLS["is_possible"], among=CALLS["own_frames"], at_least=1000)
    assert possible > 0.995
    assert share(stacks, lambda stack: "[unread]" in stack) < 0.05
    assert share_with_callers(stacks, "_start", "<module>", "run", "trunk0", "node_") >= 0.95


@pytest.mark.parametrize("job", ["short_calls", "naps"])
@on_builds(among=KINDS)
def test_no_impossible_stacks(python, job):
    hotline("record", *FAST, python, WORK, job)
    check_calls()


@pytest.mark.parametrize("job", ["short_calls", "naps"])
@on_builds("debian", among=["debian", "python314"])
def test_no_impossible_stacks_as_a_plain_user(python, unprivileged, job):
    as_plain_user(unprivileged, python, job, *FAST)
    check_calls()


@on_builds("debian", among=["python38", "debian", "python312", "python314"])
def test_code_that_takes_the_place_of_freed_code_has_its_own_name(python):
    made, addresses = map(int, hotline("record", *FAST, python, WORK, "reuse").stdout.split())
    assert addresses < made / 10, "the workload must reuse addresses"
    stacks = folded()
    expected = {"via_a": "made_a", "via_b": "made_b (one.py:1)", "via_c": "made_b (two.py:1)"}
    for caller, callee in expected.items():
        called = {s: n for s, n in stacks.items() if caller in s and "made_" in str(s)}
        assert share(called, lambda stack, name=callee: name in stack, at_least=50) == 1


@on_builds("python314")
def test_long_steps_between_lines_and_a_path_that_is_no_utf8(python):
    hotline("record", python, WORK, "long_function")
    assert commonest_line("far") == r"fär\xff.py:602"
