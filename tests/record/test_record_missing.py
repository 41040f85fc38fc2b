"""Samples and records that are missing, and what the recorder says about them."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support import (
    HOTLINE,
    NOBODY,
    background,
    build_program,
    folded,
    hotline,
    need,
    need_root,
    report,
    run,
    share,
)
from support.recording import SOURCES, control_group, spinning


@pytest.fixture(scope="module")
def storm(tmp_path_factory):
    output = tmp_path_factory.mktemp("storm") / "storm"
    return build_program(output, "-O1", "-pthread", SOURCES / "storm.c")


@pytest.fixture
def setuid_storm(storm):
    need_root()
    if os.statvfs(".").f_flag & os.ST_NOSUID:
        pytest.skip("this file system ignores the setuid bit")
    copy = Path(shutil.copy(storm, "privileged")).absolute()
    os.chown(copy, NOBODY, NOBODY)
    copy.chmod(0o4755)
    return copy


def warnings_of(*arguments):
    """A report repeats what the recorder has said."""
    errors = hotline("record", *arguments).stderr
    repeated = hotline("report", "--stdio").stderr
    assert all(line in repeated for line in errors.splitlines() if "warning" in line)
    return errors


def test_a_setuid_program_is_named(setuid_storm):
    errors = warnings_of(setuid_storm, "spin", 150)
    assert "stopped sampling privileged" in errors and "setuid" in errors
    assert "account for only" in errors
    # Here most of the time is sampled.
    script = f"{setuid_storm} spin 1; true"
    assert "stopped sampling privileged" in warnings_of("sh", "-c", script)


@pytest.mark.once
def test_a_setuid_program_keeps_its_stacks_when_its_cgroup_is_sampled(setuid_storm):
    """The kernel reports its exec as an exit, and ended processes are dropped after a while."""
    with control_group() as group:
        wake = "for i in 1 2 3 4 5; do sleep 0.8; done"
        script = f"echo $$ >{group}/cgroup.procs; {setuid_storm} spin 4500 & {wake}; wait"
        errors = hotline("record", "-F", 100, "-G", group.name, "sh", "-c", script).stderr
    assert "stopped sampling" not in errors
    assert share(folded(), spinning, among=lambda stack: stack[0] == "privileged") > 0.95


def test_short_threads_are_blamed(storm):
    errors = warnings_of("-F", 500, storm, "threads", 1000)
    assert re.search(r"account for only .*: 1000 threads .* raise -F", errors)


def test_an_ordinary_program_gets_no_such_warning(storm):
    assert "warning" not in warnings_of(storm, "spin", 200)
    assert "warning" not in warnings_of("-D", 100, storm, "spin", 200)


def test_waiting_is_named():
    assert "mostly waited" in warnings_of("sleep", 0.5)
    with background("sleep", 60) as sleeper:
        assert "mostly waited" in warnings_of("-p", sleeper.pid, "sleep", 0.5)


def test_time_in_a_kernel_that_may_not_be_sampled_is_named(unprivileged, storm):
    program = shutil.copy(storm, unprivileged.home)
    errors = unprivileged.hotline("record", program, "kernel", 200).stderr
    if "user space only" not in errors:
        pytest.skip("every user may sample this kernel")
    assert "in the kernel, which this user may not sample" in errors


@pytest.mark.parametrize("command", ["record", "stat"])
def test_an_event_that_cannot_occur_is_named(unprivileged, command):
    errors = unprivileged.hotline(command, "-e", "cs,faults", "true").stderr
    assert ("cs:u cannot occur" in errors) == ("user space only" in errors)
    assert "faults:u cannot" not in errors
    assert "leave the kernel out" in hotline(command, "-e", "migrations:u", "true").stderr


def test_only_some_tracepoints_occur_in_user_space():
    need_root()
    events = "sched:sched_process_exit:u,syscalls:sys_enter_exit_group:u"
    errors = hotline("record", "-e", events, "true").stderr
    assert "warning: sched:sched_process_exit:u cannot occur" in errors
    assert [event["samples"] for event in report()["events"]] == [0, 1]


def test_a_tracepoint_that_counts_nanoseconds_gives_each_occurrence_once(storm):
    need_root()
    for options in ((), ("-c", 1)):
        hotline("record", "-e", "sched:sched_stat_runtime", *options, storm, "spin", 20)
        lines = hotline("script", "-G", "-F", "period,trace").stdout.splitlines()
        assert lines
        assert all(line.split()[0] == re.search(r" runtime=(\d+)", line)[1] for line in lines)


@pytest.mark.once
@pytest.mark.parametrize(
    "options",
    [
        "-e syscalls:sys_enter_mmap",
        "-e syscalls:sys_enter_mmap -c 1",
        "-e page-faults/period=3/u",
        "-e raw_syscalls:sys_enter --filter id==9",
        "-e page-faults:u -c 1",
        "-e page-faults:u -c 5",
        "-e {syscalls:sys_enter_mmap,syscalls:sys_exit_mmap}",
    ],
)
def test_events_give_as_many_samples_and_periods_as_with_perf(storm, options):
    need_root()
    need("perf")
    one_cpu = ("taskset", "-c", min(os.sched_getaffinity(0)))
    totals = []
    for recorder in (("perf", "record", "-N", "-B", "--no-bpf-event"), (HOTLINE, "record")):
        run(*one_cpu, *recorder, "-o", "perf.data", *options.split(), storm, "mappings", 100)
        totals.append([(e["samples"], e["period"]) for e in report()["events"] if e["samples"]])
    assert totals[0]
    for theirs, ours in zip(*totals, strict=True):
        assert ours == pytest.approx(theirs, rel=0.2 if "faults" in options else 0)


def test_a_burst_of_mappings_loses_none(storm):
    """The first command uses up the recorder's patience with being woken for each record."""
    need_root()
    script = f"for i in $(seq 100); do /bin/true; done; exec {storm} mappings 10000"
    assert "were lost" not in hotline("record", "sh", "-c", script).stderr
    assert hotline("script", "--show-mmap-events").stdout.count("//anon") == 10000


def test_a_small_share_of_locked_memory_goes_to_the_samples(unprivileged):
    """This is what each of 64 CPUs gets of the usual 8 MB."""
    need_root()
    if Path("/proc/sys/kernel/perf_event_mlock_kb").read_text().strip() != "516":
        pytest.skip("kernel.perf_event_mlock_kb does not have its usual value")
    # The kernel's allowance is for each user, so no other test may be this one.
    unprivileged.identity["user"] = 1_000_000 + os.getpid()
    unprivileged.home.chmod(0o777)
    limit = ("prlimit", f"--memlock={128 * 1024 * os.cpu_count()}")
    rings = ("sh", "-c", "grep perf_event /proc/$PPID/maps")
    maps = unprivileged.run(*limit, unprivileged.program, "record", *rings).stdout
    sizes = [int(end, 16) - int(start, 16) for start, end in re.findall(r"(?m)^(\w+)-(\w+)", maps)]
    assert max(sizes) > 512 * 1024
