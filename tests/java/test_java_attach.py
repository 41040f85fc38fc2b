"""`hotline record -p` on a JVM that is already running."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from support import NOBODY, background, build_program, folded, hotline, need_root, report
from support.java import AGENT, serving_hot, whole_share
from support.recording import attached, wait_until
from support.stalls import DUMP, HUGE_RING, open_files


def open_dumps(pid):
    return open_files(pid, DUMP)


def agent_folder(pid):
    (dump,) = open_dumps(pid)
    return Path(f"/proc/{pid}/root/tmp") / dump.readlink().parent.name


def record_work(jvm, pid=None):
    """Records, checks the stacks and that nothing is left, and gives the recorder's messages."""
    pid = pid or jvm.pid
    with attached("-g", "-F", "1000", *HUGE_RING, "-p", pid) as recorder:
        folder = agent_folder(pid)
        jvm.work()
        recorder.send_signal(signal.SIGINT)
        errors = recorder.stderr.read()
    for fifo in ("control", "ack"):
        os.unlink(fifo)
    assert "Sanitizer:" not in errors
    assert whole_share(folded()) >= 0.95, errors
    assert not folder.exists()
    assert not (folder.parent / f".attach_pid{pid}").exists()
    wait_until(lambda: not open_dumps(pid))
    return errors


def test_two_recordings_of_one_jvm(each_java):
    with serving_hot(*each_java) as jvm:
        assert "less exact" in record_work(jvm)
        assert any("less exact" in warning for warning in report()["warnings"])
        jvm.compile_something_new()
        record_work(jvm)
        jvm.end()


@pytest.mark.once
def test_a_jvm_that_is_still_starting(each_java):
    with serving_hot(*each_java, started=False) as jvm:
        wait_until(lambda: "libjli" in Path(f"/proc/{jvm.pid}/maps").read_text())
        record_work(jvm)
        jvm.end()


@pytest.mark.once
def test_nothing_is_written_after_the_recorder_is_killed(java):
    with serving_hot(*java) as jvm:
        with attached("-p", jvm.pid):
            folder = agent_folder(jvm.pid)
            dump = os.open(open_dumps(jvm.pid)[0], os.O_RDONLY)
        wait_until(lambda: not folder.exists())
        size = os.fstat(dump).st_size
        jvm.compile_something_new()
        assert os.fstat(dump).st_size == size
        os.close(dump)
        jvm.end()


@pytest.mark.once
def test_the_jvm_of_another_user(java):
    need_root()
    with serving_hot(*java, user=NOBODY, group=NOBODY, extra_groups=[], cwd="/") as jvm:
        record_work(jvm)
        jvm.end()


def test_a_jvm_in_a_container(each_java, classes):
    """It has its own /tmp and PID 1, and cannot see the agent."""
    need_root()
    script = 'mount -t tmpfs none "$0" && mount -t tmpfs none /tmp && exec "$@"'
    shutil.copy(classes / "Hot.class", ".")
    container = (
        "unshare",
        "-mpf",
        "--mount-proc",
        "--kill-child",
        "sh",
        "-c",
        script,
        AGENT.parent,
    )
    with serving_hot(*container, each_java[0], "-cp", "/proc/self/cwd") as jvm:
        (pid,) = Path(f"/proc/{jvm.pid}/task/{jvm.pid}/children").read_text().split()
        record_work(jvm, pid)
        jvm.end()


@pytest.mark.once
def test_a_jvm_that_leaves_signals_alone(java):
    with serving_hot(*java, "-Xrs") as jvm:
        record_work(jvm)
        jvm.end()


@pytest.mark.parametrize(
    "flags",
    [
        ["-XX:+DisableAttachMechanism"],
        ["-XX:+DisableAttachMechanism", "-Xrs"],
        ["-XX:-UsePerfData", "@arguments"],
    ],
)
def test_a_jvm_that_forbids_attaching_gets_no_signal(java, flags):
    Path("arguments").write_text("-XX:+DisableAttachMechanism\n")
    with serving_hot(*java, *flags) as jvm:
        assert "DisableAttachMechanism" in hotline("record", "-p", jvm.pid, "true").stderr
        jvm.compile_something_new()
        jvm.end()


@pytest.mark.once
def test_a_stopped_jvm_gets_no_signal(java):
    with serving_hot(*java) as jvm:
        jvm.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, jvm.pid, os.WSTOPPED)
        assert "it is stopped" in hotline("record", "-p", jvm.pid, "true").stderr
        jvm.process.send_signal(signal.SIGCONT)
        jvm.compile_something_new()
        jvm.end()


@pytest.mark.once
def test_a_process_that_only_maps_libjvm_gets_no_signal(java):
    folder = java[0].parents[1] / "lib" / "server"
    Path("host.c").write_text("#include <unistd.h>\nint main(void) { return pause(); }")
    link = (f"-L{folder}", f"-Wl,-rpath,{folder},--no-as-needed", "-ljvm")
    with background(build_program("host", "host.c", *link)) as host:
        wait_until(lambda: "libjvm" in Path(f"/proc/{host.pid}/maps").read_text())
        assert "not finished starting" in hotline("record", "-p", host.pid, "true").stderr
        assert host.poll() is None
