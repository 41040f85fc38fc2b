"""The counts are right, and nothing is dropped."""

import contextlib
import os
import resource
import subprocess

import pytest

from support import HOTLINE, background, hotline, need, run
from support.counting import count, counts, own_mounts, stat, table
from support.recording import control_group

GETPPID = "syscalls:sys_enter_getppid"


def test_page_faults_agree_with_perf(work):
    ours = count("-e", "page-faults", work, "f5000")["page-faults"]
    theirs = count("-e", "page-faults", work, "f5000", program="perf")["page-faults"]
    assert ours >= 5000
    assert ours == pytest.approx(theirs, rel=0.03)


def test_a_tracepoint_agrees_with_perf(work):
    for program in (HOTLINE, "perf"):
        found = count("-e", GETPPID, work, "s1234", program=program, prefix=own_mounts())
        assert found == {GETPPID: 1234}


def test_wildcards_and_filters_leave_no_mount(work):
    script = (
        f"{HOTLINE} stat -x, -e 'syscalls:sys_*_getppid' -e syscalls:sys_exit_getppid/name=none/"
        f" --filter 'ret < 0' {work} s7; grep -c tracefs /proc/mounts"
    )
    result = run(*own_mounts(), "sh", "-c", script, status=None)
    assert counts(result.stderr) == {GETPPID: 7, "syscalls:sys_exit_getppid": 7, "none": 0}
    assert result.stdout == "0\n"


def test_a_breakpoint_counts_writes(work):
    need("nm")
    line = next(line for line in run("nm", work).stdout.splitlines() if line.endswith(" watched"))
    event = f"mem:0x{line.split()[0]}/8:w:u"
    assert list(count("-e", event, work, "w321").values()) == [321]


def test_children_are_counted_unless_told_otherwise(work):
    assert count("-e", "{faults,cs}", work, "c2000")["faults"] > 2000
    assert count("-e", "faults", "--no-inherit", work, "c2000")["faults"] < 500


def test_tool_events_add_up(work):
    found = count("-e", "duration_time,user_time,system_time,task-clock", work, "f5000")
    assert 0 < found["user_time"] + found["system_time"] < 1.1 * found["duration_time"] + 1e7
    assert found["task-clock"] * 1e6 < 1.1 * found["duration_time"]


def test_real_counters(work):
    found = count("-e", "{cycles,instructions}:u,branches:u", work, "w10000000")
    if "<not supported>" in found.values():
        pytest.skip("this machine has no hardware counters")
    numbers = [value for name, value in found.items() if "instructions" in name]
    assert max(value for value in numbers if value != "<not counted>") > 2e7


def with_descriptors(soft, hard):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))}


def test_a_weak_group_of_1100_is_counted_in_full(work):
    group = "{" + ",".join(["page-faults"] * 1100) + "}:W"
    script = f"ulimit -Sn; exec {work} f100"
    result = hotline("stat", "-x,", "-e", group, "sh", "-c", script, **with_descriptors(256, 2048))
    values = [int(row[0]) for row in table(result.stderr)]
    assert len(values) == 1100
    assert min(values) == max(values) > 100
    assert result.stdout == "256\n"


def test_the_hard_descriptor_limit_is_named():
    events = ",".join(["cs"] * 100)
    text = stat("-e", events, "touch", "ran", status=1, **with_descriptors(32, 64))
    assert "hard limit is 64" in text
    assert not os.path.exists("ran")


def test_repeats_leak_no_descriptors():
    text = stat("-x,", "-r200", "-e", "{task-clock,cs:D}:W", "true", **with_descriptors(24, 24))
    assert [int(row[4]) > 0 for row in table(text)] == [True, True]


def test_a_member_that_is_refused_is_shown_and_explained():
    text = stat("-e", "{task-clock,cs:D}", "true")
    assert "<not supported>" in text
    assert "{...}:W" in text


@contextlib.contextmanager
def worker(work):
    with background(work, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:

        def order(text):
            process.stdin.write(f"{text}\n".encode())
            assert process.stdout.readline() == b"done\n"

        order("f1")
        yield process, order


@contextlib.contextmanager
def controlled(*arguments):
    """A `stat` that starts switched off, and a function that gives it a command."""
    os.mkfifo("ctl")
    os.mkfifo("ack")
    command = (HOTLINE, "stat", "-x,", "-D", "-1", "--control", "fifo:ctl,ack", *arguments)
    with (
        background(*command, stderr=subprocess.PIPE, text=True) as process,
        open("ctl", "wb", buffering=0) as control,
        open("ack", "rb", buffering=0) as ack,
    ):

        def tell(word):
            control.write(f"{word}\n".encode())
            assert ack.read(5) == b"ack\n\0"

        yield process, tell


@pytest.mark.parametrize("flag", ["-p", "-t"])
def test_control_picks_a_stretch_and_stat_ends_with_its_target(work, flag):
    with worker(work) as (target, order), controlled("-e", "faults", flag, target.pid) as pair:
        process, tell = pair
        tell("ping")
        order("f3000")
        tell("enable")
        order("f1000")
        tell("disable")
        order("f3000")
        target.stdin.close()
        text = process.communicate(timeout=60)[1]
    assert process.returncode == 0
    assert 1000 <= counts(text)["faults"] < 1030


def test_control_by_descriptors_stops_the_command():
    commands, to_commands = os.pipe()
    from_acks, acks = os.pipe()
    os.write(to_commands, b"disable\nstop")
    stat("--control", f"fd:{commands},{acks}", "sleep", "1000", pass_fds=(commands, acks))
    assert os.read(from_acks, 100) == b"ack\n\0" * 2
    for fd in (commands, to_commands, from_acks, acks):
        os.close(fd)


def test_a_delay_leaves_the_start_out(work):
    assert count("-e", "faults", "-D", "100000", work, "f100") == {"faults": "<not counted>"}
    later = stat("-x,", "-e", "duration_time", "-D", "20", "--timeout", "30", "sleep", "1000")
    assert counts(later)["duration_time"] > 0


def test_a_cgroup_counts_only_its_own(work):
    with control_group() as group:
        script = f"{work} f4000; echo $$ > {group}/cgroup.procs; sleep 0.01; {work} f1000"
        flags = ("-x,", "-a", "-e", "faults,faults", "-G", f"{group.name},")
        rows = table(stat(*flags, "sh", "-c", script))
    assert [row[3] for row in rows] == [group.name, ""]
    assert 1000 <= int(rows[0][0]) < 2000 and int(rows[1][0]) > 5000


def test_without_privileges(unprivileged):
    result = unprivileged.hotline("stat", "-x,", "-e", "{task-clock,cs:D}:W,faults", "true")
    rows = table(result.stderr)
    assert len(rows) == len(result.stderr.splitlines()) == 3
    assert int(rows[2][0]) > 10
    with open("/proc/sys/kernel/perf_event_paranoid") as level:
        if int(level.read()) < 2:
            return
    assert [row[2] for row in rows] == ["task-clock:u", "cs:Du", "faults:u"]
    for flags, cure in (("-a", "paranoid=0"), ("-ecs:k", "paranoid=1"), ("-p1", "process 1")):
        (line,) = unprivileged.hotline("stat", flags, "true", status=1).stderr.splitlines()
        assert cure in line
