"""`hotline record --jit-switches -p`, which loads the agent into a running JVM."""

import os
import signal
from pathlib import Path

import pytest

from support import NOBODY, background, build_program, hotline, need_root, report
from support.java import record_work, serving_hot, serving_hot_in_container
from support.recording import attached, wait_until
from support.stalls import DUMP, open_files


def open_dumps(pid):
    return open_files(pid, DUMP)


def agent_folder(pid):
    (dump,) = open_dumps(pid)
    return Path(f"/proc/{pid}/root/tmp") / dump.readlink().parent.name


def record_with_agent(jvm, pid=None):
    """Also checks that nothing is left."""
    pid = pid or jvm.pid
    folders = []
    errors = record_work(
        jvm, "--jit-switches", pid=pid, during=lambda: folders.append(agent_folder(pid))
    )
    assert not folders[0].exists()
    assert not (folders[0].parent / f".attach_pid{pid}").exists()
    wait_until(lambda: not open_dumps(pid))
    return errors


def refusal(pid):
    return hotline("record", "--jit-switches", "-p", pid, "true").stderr


def test_two_recordings_of_one_jvm(each_java_and_8):
    with serving_hot(*each_java_and_8) as jvm:
        assert "cannot" not in record_with_agent(jvm)
        assert any("less exact" in warning for warning in report()["warnings"])
        jvm.compile_something_new()
        record_with_agent(jvm)
        jvm.end()


@pytest.mark.once
def test_a_jvm_that_is_still_starting(any_java):
    with serving_hot(*any_java, started=False) as jvm:
        wait_until(lambda: "libjli" in Path(f"/proc/{jvm.pid}/maps").read_text())
        record_with_agent(jvm)
        jvm.end()


@pytest.mark.once
def test_nothing_is_written_after_the_recorder_is_killed(java):
    with serving_hot(*java) as jvm:
        with attached("--jit-switches", "-p", jvm.pid):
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
        record_with_agent(jvm)
        jvm.end()


def test_a_jvm_in_a_container(any_java, classes):
    with serving_hot_in_container(any_java[0], classes) as (jvm, pid):
        record_with_agent(jvm, pid)
        jvm.end()


@pytest.mark.once
def test_a_jvm_that_leaves_signals_alone(java):
    with serving_hot(*java, "-Xrs") as jvm:
        record_with_agent(jvm)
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
        assert "DisableAttachMechanism" in refusal(jvm.pid)
        jvm.compile_something_new()
        jvm.end()


@pytest.mark.once
def test_a_stopped_jvm_gets_no_signal(java):
    with serving_hot(*java) as jvm:
        jvm.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, jvm.pid, os.WSTOPPED)
        assert "it is stopped" in refusal(jvm.pid)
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
        assert "not finished starting" in refusal(host.pid)
        assert host.poll() is None
