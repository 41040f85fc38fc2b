"""Recording when things go wrong or get large: kills, full disks, limits, containers, crowds."""

import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import (
    HOTLINE,
    folded,
    hotline,
    in_order,
    need,
    need_root,
    report,
    rows,
    run,
    share,
)
from support.recording import (
    FAST,
    attached,
    build_denier,
    build_workload,
    finish,
    record,
    serving,
    spinning,
    summary,
    wait_until,
)


def whole_and_named(stack):
    return stack[1] == "_start" and in_order(stack, "main", "spin")


def stop(process):
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)


def test_kill_keeps_the_samples_and_their_names():
    program = build_workload("program")
    with serving(HOTLINE, "record", *FAST, "--no-jit", program, "serve", 100) as server:
        server.work("spin")
        server.work_until_recorded()
        server.process.kill()
        server.work()
    program.unlink()
    assert (
        share(folded(), lambda stack: in_order(stack, "start_thread", "serve"), spinning, 200) > 0.9
    )


def test_the_next_recording_clears_the_folder_of_a_killed_one(workload):
    def recording():
        script = f'echo "$JAVA_TOOL_OPTIONS" >&2; exec {workload} serve 1'
        command = ("--jit-switches", "-q", "sh", "-c", script)
        return serving(HOTLINE, "record", *command, stderr=subprocess.PIPE)

    def leave_dump(server):
        dump = Path(server.process.stderr.readline().strip().split("lease=")[1]) / "jit-1.dump"
        dump.touch()
        return dump

    with recording() as running, recording() as killed:
        in_use, abandoned = leave_dump(running), leave_dump(killed)
        killed.process.kill()
        killed.process.wait()
        record("--jit-switches", "true")
        # Another test's recorder may be at it just now.
        wait_until(lambda: not abandoned.parent.exists())
        assert in_use.exists()
        assert running.end() == 0
    shutil.rmtree(abandoned.parents[1], ignore_errors=True)  # It may hold copies of agents.


def test_an_ended_process_is_forgotten_with_its_dump_and_keeps_its_names(workload):
    need("node")
    hot = "function hot() { for (let i = 0; i < 1e8; i++); } hot(); process.pid"
    script = f"node -p '{hot}' >pid; exec {workload} serve 10"
    with serving(HOTLINE, "record", "--jit-switches", *FAST, "-q", "sh", "-c", script) as server:
        dump = Path(f"jit-{int(Path('pid').read_text())}.dump")
        # The recorder tells the time by its samples.
        wait_until(lambda: server.work("clock") or not dump.exists())
        server.work("spin")
        assert server.end() == 0
    stacks = folded()
    assert any("hot" in stack for stack in stacks)
    assert share(stacks, lambda stack: in_order(stack, "start_thread", "serve"), spinning, 10) > 0.9


def test_full_disk(workload):
    need_root()
    Path("small").mkdir()
    script = f"""
        mount -t tmpfs -o size=64k none small
        {HOTLINE} record -F 10000 -o small/perf.data sh -c '{workload} tangle 400 && echo finished'
        echo status $?
        cp small/perf.data ."""
    result = run("unshare", "-m", "sh", "-c", script)
    assert result.stdout == "finished\nstatus 1\n"
    assert "small/perf.data: No space left on device" in result.stderr
    assert share(folded(), whole_and_named, spinning) > 0.9


def test_closed_pipe(workload):
    script = f"""{{ {HOTLINE} record -F 10000 -o - sh -c '{workload} tangle 200 && touch finished'
                    echo status $? >&2; }} | true"""
    errors = run("sh", "-c", script).stderr
    assert "Broken pipe" in errors and "status 1" in errors


def test_what_a_stopped_recorder_misses_is_counted(workload):
    command = (HOTLINE, "record", *FAST, "-m", "128K", workload, "serve", 100)
    started = time.monotonic()
    with serving(*command, stderr=subprocess.PIPE) as server:
        stop(server.process)
        server.work()
        server.process.stdin.close()
        wait_until(lambda: not Path(f"/proc/{server.tid}").exists())
        server.process.send_signal(signal.SIGCONT)
        result = finish(server.process)
    assert 200 < result.lost < 4400 * (time.monotonic() - started)
    assert report()["quality"]["lost_samples"] == result.lost


def test_in_a_flood_every_occurrence_is_a_sample_or_a_loss(workload):
    flags = ("-e", "page-faults:u", "-c", 1, "-m", "128K")
    result = summary(hotline("record", *flags, workload, "faults", 0, 10000).stderr)
    assert 10000 <= result.samples + result.lost < 10500
    assert report()["quality"]["lost_samples"] == result.lost


@pytest.mark.parametrize("ends_first", [False, True])
def test_lost_mappings_are_a_warning_for_readers_too(workload, ends_first):
    """If the program ends first, no later record carries the kernel's note of the loss."""
    script = f"{workload} serve 0 8000; true"
    command = (HOTLINE, "record", "-m", "128K", "sh", "-c", script)
    with serving(*command, stderr=subprocess.PIPE) as server:
        stop(server.process)
        server.work("threads")
        if ends_first:
            server.process.stdin.close()
            wait_until(lambda: not Path(f"/proc/{server.tid}").exists())
        server.process.send_signal(signal.SIGCONT)
        server.process.stdin.close()
        assert "mappings and processes were lost" in server.process.stderr.read()
    assert any("were lost" in warning for warning in report()["warnings"])


def test_refusal_by_seccomp():
    deny = build_denier("perf_event_open")
    [line] = run(deny, HOTLINE, "record", "touch", "ran", status=1).stderr.splitlines()
    assert "seccomp" in line and not Path("ran").exists()


def test_descriptor_limits(workload):
    def limit(soft, hard):
        return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))}

    events = ("-e", ",".join(["cs"] * 40), "--call-graph", "none")
    [line] = hotline("record", *events, "true", status=1, **limit(32, 32)).stderr.splitlines()
    assert "ulimit" in line
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    assert hotline("record", *events, "sh", "-c", "ulimit -n", **limit(32, hard)).stdout == "32\n"


def test_unprivileged(workload, unprivileged):
    program = shutil.copy(workload, unprivileged.home)
    result = unprivileged.hotline("record", *FAST, program, "tangle", 100)
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() == "2":
        assert "user space" in result.stderr.splitlines()[0]
        [line] = unprivileged.hotline("record", "-a", "true", status=1).stderr.splitlines()
        assert "perf_event_paranoid" in line
    assert share(folded(unprivileged.home / "perf.data"), whole_and_named, spinning) >= 0.99


def test_a_ring_beyond_the_locked_memory_limit(unprivileged):
    def small_limit():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (2 << 20, 2 << 20))

    result = unprivileged.hotline("record", "-m", "512M", "true", status=1, preexec_fn=small_limit)
    [line] = result.stderr.splitlines()
    assert "perf_event_mlock_kb" in line


def test_a_ring_too_small_for_a_sample():
    assert "-m" in hotline("record", "-m", 1, "true", status=1).stderr


@pytest.fixture
def container():
    """A command that runs /bin/inside in a root, a mount and a PID namespace of its own."""
    need_root()
    need("unshare")
    build_workload("inside", "-static", "-Wl,--build-id=none")
    Path("root").mkdir()
    script = (
        'mount -t tmpfs none root; mkdir root/bin; mv inside root/bin; exec chroot root "$0" "$@"'
    )
    return ("unshare", "-m", "-p", "-f", "--kill-child", "sh", "-c", script, "/bin/inside")


def test_launched_container_that_has_gone(container):
    with serving(HOTLINE, "record", *FAST, "-q", *container, "serve", 50) as server:
        server.work("spin")
        server.work_until_recorded()
        assert server.end() == 0
    assert share(folded(), lambda stack: in_order(stack, "start_thread", "serve"), spinning) > 0.9


def test_attached_container_that_has_gone(container):
    with serving(*container, "serve", 50) as server:
        pid = server.process.pid
        [inner] = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        with attached("-p", inner) as recorder:
            server.work()
            server.end()
            finish(recorder)
    assert share(folded(), lambda stack: in_order(stack, "start_thread", "serve", "spin")) > 0.9


def check_crowd(result, key, count, test):
    kept = result.samples / (result.samples + result.lost)
    assert len(rows("perf.data", "-s", key)) > kept * count / 2
    assert share(folded(), test, spinning) >= 0.99
    assert result.cut_percent < 5
    assert report()["quality"]["unnamed_samples"] < 0.05 * result.samples


@pytest.mark.parametrize(
    "count",
    [pytest.param(300, marks=pytest.mark.threads), pytest.param(2000, marks=pytest.mark.once)],
)
def test_many_threads(workload, count):
    result = record(workload, "threads", 1, count)
    check_crowd(result, "tid", count, lambda stack: in_order(stack, "start_thread", "worker"))


def test_short_processes(workload):
    check_crowd(record(workload, "forks", 1, 100), "pid", 100, whole_and_named)


@pytest.mark.once
def test_five_thousand_short_processes():
    program = build_workload("program", "-static")
    check_crowd(record(program, "forks", 0.25, 5000, timeout=600), "pid", 5000, whole_and_named)
