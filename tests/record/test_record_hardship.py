"""Recording when things go wrong or get large: kills, full disks, limits, containers, crowds."""

import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import (
    HOTLINE,
    build_program,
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
    SOURCES,
    attached,
    build_workload,
    finish,
    record,
    serving,
    wait_until,
)


def whole_and_named(stack):
    return stack[1] == "_start" and in_order(stack, "main", "spin")


def spinning(stack):
    return "spin" in stack


def test_kill_keeps_the_samples_and_their_names():
    program = build_workload("program")
    with serving(HOTLINE, "record", *FAST, "--no-jit", program, "serve", 100) as server:
        server.work("spin")
        server.work("clock")
        wait_until(lambda: b"read_clock" in Path("perf.data").read_bytes())
        server.process.kill()
        server.work()
    program.unlink()
    assert share(folded(), lambda stack: in_order(stack, "serve", "spin"), at_least=200) > 0.3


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
    assert share(folded(), whole_and_named) > 0.5


def test_closed_pipe(workload):
    script = f"""{{ {HOTLINE} record -F 10000 -o - sh -c '{workload} tangle 200 && touch finished'
                    echo status $? >&2; }} | true"""
    errors = run("sh", "-c", script).stderr
    assert "Broken pipe" in errors and "status 1" in errors


def test_what_a_stopped_recorder_misses_is_counted(workload):
    command = (HOTLINE, "record", *FAST, "-m", "128K", workload, "serve", 100)
    with serving(*command, stderr=subprocess.PIPE) as server:
        server.process.send_signal(signal.SIGSTOP)
        server.work()
        server.process.stdin.close()
        wait_until(lambda: not Path(f"/proc/{server.tid}").exists())
        server.process.send_signal(signal.SIGCONT)
        result = finish(server.process)
    assert 200 < result.lost < 1200
    assert report()["quality"]["lost_samples"] == result.lost


@pytest.mark.parametrize("ends_first", [False, True])
def test_lost_mappings_are_a_warning_for_readers_too(workload, ends_first):
    """If the program ends first, no later record carries the kernel's note of the loss."""
    script = f"{workload} serve 0 2000; true"
    command = (HOTLINE, "record", "-m", "128K", "sh", "-c", script)
    with serving(*command, stderr=subprocess.PIPE) as server:
        server.process.send_signal(signal.SIGSTOP)
        server.work("threads")
        if ends_first:
            server.process.stdin.close()
            wait_until(lambda: not Path(f"/proc/{server.tid}").exists())
        server.process.send_signal(signal.SIGCONT)
        server.process.stdin.close()
        assert "mappings and processes were lost" in server.process.stderr.read()
    assert any("were lost" in warning for warning in report()["warnings"])


def test_refusal_by_seccomp():
    deny = build_program("deny", SOURCES / "deny_perf.c")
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
    record(*container, "tangle", 300)
    assert share(folded(), whole_and_named, lambda stack: stack[0] == "inside") > 0.9


def test_attached_container_that_has_gone(container):
    with serving(*container, "serve", 50) as server:
        pid = server.process.pid
        [inner] = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        with attached("-p", inner) as recorder:
            server.work()
            server.end()
            finish(recorder)
    assert share(folded(), lambda stack: in_order(stack, "start_thread", "serve", "spin")) > 0.9


@pytest.mark.threads
def test_many_threads(workload):
    result = record("-F", 10000, workload, "threads", 2, 300)
    assert len(rows("perf.data", "-s", "tid")) > 250
    in_thread = share(folded(), lambda stack: in_order(stack, "start_thread", "worker"), spinning)
    assert in_thread >= 0.99 and result.cut_percent < 5


def test_many_short_processes(workload):
    loop = f"for i in $(seq 100); do {workload} spin 3 & {workload} spin 3; wait; done"
    result = record("sh", "-c", loop)
    assert len(rows("perf.data", "-s", "pid")) > 150
    assert share(folded(), whole_and_named, spinning) >= 0.99
    assert result.cut_percent < 5
    assert report()["quality"]["unnamed_samples"] < 0.05 * result.samples
