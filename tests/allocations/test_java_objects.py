"""`record --alloc` on JVMs, launched and attached."""

import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from support import BUILD, background, folded, hotline, in_order, need_root, run
from support.allocations import MB, SOURCES, allocated, live, marked_line
from support.java import java_of, system_jdk, versions
from support.recording import attached, wait_until
from support.stalls import HUGE_RING

pytestmark = pytest.mark.runtimes

# The JVM's sampler is a Poisson process: 512 MB give 8,192 samples, and a deviation of 1.1%.
ALLOC = ("--alloc=64K", *HUGE_RING)
MODERN = ("system", "jdk11", "jdk21", "jdk25")


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    run(system_jdk() / "bin" / "javac", "--release", "8", "-d", folder, SOURCES / "Heap.java")
    return folder


def check_results():
    made = allocated()
    assert made["Heap.smallObjects"] == approx(512 * MB, rel=0.08)
    assert made["Heap.largeObjects"] == approx(512 * MB, rel=0.05)
    classes = allocated("class")
    assert classes["Heap$Point"] == approx(512 * MB, rel=0.08)
    assert classes["long[]"] == approx(512 * MB, rel=0.05)
    assert live("class").most_common(1)[0][0] == "int[]"
    left = live()
    assert left.most_common(1) == [("Heap.leak", approx(32 * MB, rel=0.25))]
    # The class that smallObjects loads stays.
    assert left["Heap.smallObjects"] < MB and "Heap.largeObjects" not in left


def serving(*command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return background(*command, "-Xmx256m", "Heap", "serve", **pipes)


def work(jvm):
    print("w", end="", file=jvm.stdin, flush=True)
    assert jvm.stdout.readline() == "done\n"


def private_folders():
    return set(Path("/tmp").glob("hotline-jvm-*"))


@pytest.mark.parametrize("version", versions("system", "jdk25", among=MODERN))
def test_a_launched_jvm(classes, version):
    result = hotline("record", *ALLOC, java_of(version), "-Xmx256m", "-cp", classes, "Heap")
    assert result.stdout == "ready\n"
    assert "not sampled" not in result.stderr
    check_results()
    assert live("srcline").most_common(1)[0][0].endswith(marked_line("Heap.java", "// leaks"))
    stack, _ = folded("perf.data", "-e", "live-bytes").most_common(1)[0]
    assert in_order(stack, "start_thread", "Heap.main", "Heap.work", "Heap.leak")


@pytest.mark.sweep
@pytest.mark.parametrize("collector", ["Serial", "Parallel", "G1", "Z", "Shenandoah"])
def test_every_collector(classes, collector):
    command = (java_of("system"), "-Xmx256m", f"-XX:+Use{collector}GC", "-cp", classes, "Heap")
    hotline("record", *ALLOC, *command)
    check_results()


@pytest.mark.parametrize("version", versions("system", among=MODERN))
def test_attaching_again_after_a_recorder_was_killed(classes, version):
    with serving(java_of(version), "-cp", classes) as jvm:
        assert jvm.stdout.readline() == "ready\n"
        for ending in (signal.SIGKILL, signal.SIGINT, signal.SIGINT):
            with attached(*ALLOC, "-p", jvm.pid) as recorder:
                links = [str(link.resolve()) for link in Path(f"/proc/{jvm.pid}/fd").iterdir()]
                (lease,) = {folder for folder in private_folders() if str(folder) in links}
                if ending == signal.SIGINT:
                    work(jvm)
                recorder.send_signal(ending)
                errors = recorder.stderr.read()
            for fifo in ("control", "ack"):
                Path(fifo).unlink()
            wait_until(lambda lease=lease: not lease.exists())
            if ending == signal.SIGINT:
                assert "not sampled" not in errors
                check_results()
        jvm.stdin.close()
        assert jvm.wait(60) == 0


def test_a_killed_jvm_has_the_survivors_of_collections(classes):
    script = '(printf w; exec sleep 600) | "$@" | (read -r a; read -r b; echo "$b"; kill -9 0)'
    flags = ("-Xmx256m", "-Xmn8m", "-XX:-UsePerfData")
    command = (java_of("system"), *flags, "-cp", classes, "Heap", "serve")
    result = hotline("record", *ALLOC, "setsid", "sh", "-c", script, "sh", *command, status=137)
    assert result.stdout == "done\n"
    assert "its live-bytes are the objects that have survived a collection" in result.stderr
    assert live()["Heap.leak"] == approx(32 * MB, rel=0.25)
    # Of 512 MB. The JVM tells of collected objects a little later, and the kill may come first.
    assert live()["Heap.smallObjects"] < 128 * MB


@pytest.mark.sweep
def test_jdk_8_runs_and_is_said_to_be_too_old(classes):
    result = hotline("record", *ALLOC, java_of("jdk8"), "-cp", classes, "Heap")
    assert result.stdout == "ready\n"
    assert "that takes JDK 11 or later" in result.stderr


@pytest.mark.sweep
def test_attaching_in_a_container_that_cannot_see_the_agent(classes):
    need_root()
    shutil.copytree(classes, ".", dirs_exist_ok=True)
    script = 'mount -t tmpfs none "$0" && mount -t tmpfs none /tmp && exec "$@"'
    container = ("unshare", "-mpf", "--mount-proc", "--kill-child", "sh", "-c", script)
    with serving(*container, BUILD / "agents", java_of("system"), "-cp", "/proc/self/cwd") as jvm:
        assert jvm.stdout.readline() == "ready\n"
        (pid,) = Path(f"/proc/{jvm.pid}/task/{jvm.pid}/children").read_text().split()
        with attached(*ALLOC, "-p", pid) as recorder:
            work(jvm)
            recorder.send_signal(signal.SIGINT)
            recorder.stderr.read()
    check_results()
