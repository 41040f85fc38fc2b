import json

from support import HOTLINE, absent, hotline, need_root, run
from support.counting import count, own_mounts, stat


def listed(*filters, prefix=()):
    events = json.loads(run(*prefix, HOTLINE, "list", "--json", *filters).stdout)
    return [event["EventName"] for event in events]


def test_what_is_listed_can_be_counted():
    names = listed("hw", "sw")
    assert {"task-clock", "duration_time"} <= set(names)
    assert "<not supported>" not in count("-e", ",".join(names), "true").values()


def test_filters():
    assert "page-faults OR faults" in hotline("list", "sw").stdout
    assert listed("*-clock") == ["cpu-clock", "task-clock"]
    assert listed("no-such-event") == []
    assert "sched:sched_switch" in listed("sched:*", prefix=own_mounts())


def test_vendor_names():
    skylake = {"LIBPFM_FORCE_PMU": "skl"}
    mistake = stat("-e", "inst_retried.any_p", "true", env=skylake, status=2)
    if "libpfm" in mistake:
        absent("this build or machine has no libpfm4")
    assert "did you mean 'inst_retired.any_p'" in mistake
    stat("record", "-e", "inst_retired.any_p:u", "true", env=skylake)
    with open("perf.data", "rb") as file:
        data = file.read()
    attr = int.from_bytes(data[24:32], "little")
    assert (data[attr], data[attr + 8]) == (4, 0xC0)


def test_the_doctor_agrees_with_what_works(unprivileged):
    findings = json.loads(unprivileged.hotline("doctor", "--json").stdout)["findings"]
    states = {finding["topic"]: finding["state"] for finding in findings}
    for topic, flags in {
        "own programs": "-ecs:u",
        "kernel code": "-ecs:k",
        "whole system": "-a",
    }.items():
        works = unprivileged.hotline("stat", flags, "true", status=None).returncode == 0
        assert states[topic] == ("ok" if works else "gap")
    assert all(("cure" in finding) == (finding["state"] == "gap") for finding in findings)
    assert list(unprivileged.home.iterdir()) == []


def test_a_user_in_many_groups_keeps_their_capabilities():
    """The groups come first in /proc/self/status."""
    need_root()
    groups = {"extra_groups": range(100000, 102000)}
    assert "with CAP_PERFMON" in hotline("doctor", **groups).stdout.splitlines()[0]


def test_the_doctor_mounts_nothing():
    script = f"cat /proc/mounts > before; {HOTLINE} doctor; cmp before /proc/mounts"
    assert "tracefs can be read" in run(*own_mounts(), "sh", "-ec", script).stdout
