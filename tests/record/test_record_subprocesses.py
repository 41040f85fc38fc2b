"""-p on an idle parent whose workers already run."""

import os
import shutil
import signal

import pytest

from support import HOTLINE, NOBODY, folded, hotline, in_order, need, need_root, report, run, share
from support.recording import attached, serving, spinning


def grandparent_of(*command):
    return ("sh", "-c", '"$@"; true', "sh", "sh", "-c", '"$@"; true', "sh", *command)


def record_work(workload, *flags):
    """Gives the recorder's messages."""
    with serving(*grandparent_of(workload, "serve", 200)) as server:
        with attached("-p", server.process.pid, *flags) as recorder:
            server.work()
            recorder.send_signal(signal.SIGINT)
            messages = recorder.stderr.read()
            assert recorder.wait(60) == 0
        server.end()
    return messages


def test_descendants_that_already_run_are_sampled(workload):
    assert "subprocesses" not in record_work(workload, "--subprocesses")
    assert share(folded(), lambda s: in_order(s, "start_thread", "serve"), spinning, 100) > 0.9


def test_an_idle_parent_points_to_the_flag(workload):
    assert "add --subprocesses" in record_work(workload)
    assert any("add --subprocesses" in warning for warning in report()["warnings"])


def test_idle_descendants_get_no_mention(workload):
    with serving(*grandparent_of(workload, "serve", 1)) as server:
        assert "subprocesses" not in hotline("record", "-p", server.process.pid, "true").stderr
        server.end()


def test_a_recorder_among_the_descendants_leaves_itself_out():
    run("sh", "-c", f"{HOTLINE} record -F 10000 -p $$ --subprocesses -- sleep 0.3; true")
    assert {stack[0] for stack in folded()} <= {"sh"}


def test_descendants_that_may_not_be_observed_are_counted(unprivileged, workload):
    """The parent starts a child as root, and then gives up its privileges."""
    need_root()
    need("setpriv")
    program = shutil.copy(workload, unprivileged.home)
    drop = f"setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups"
    script = f"sleep 100 & exec {drop} {program} serve 1"
    with serving("sh", "-c", script, start_new_session=True) as server:
        try:
            result = unprivileged.hotline(
                "record", "-p", server.process.pid, "--subprocesses", "true"
            )
        finally:
            os.killpg(server.process.pid, signal.SIGKILL)
    assert "1 of the subprocesses" in result.stderr


@pytest.mark.parametrize("command", ["record", "top"])
def test_the_flag_needs_a_process(command):
    assert "needs -p" in hotline(command, "--subprocesses", "true", status=2).stderr
