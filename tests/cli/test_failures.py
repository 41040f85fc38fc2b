"""Every command ends cleanly when its output fails, or an input shrinks under it."""

import os
import resource
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from support import HOTLINE, background, build_program, hotline, run
from support.made_up import Profile, Program, usual_profile
from support.perfdata import RAW, USUAL, Event, Recording

FORMATS = ("html", "svg", "folded", "pprof", "firefox", "speedscope")
READERS = [
    "report",
    "report --json",
    "report --stats",
    "script",
    "annotate",
    "diff perf.data perf.data",
    *(f"export -o - -f {name}" for name in FORMATS),
    "inject --jit",
    "jitdump info jit.dump",
    "jitdump list jit.dump",
    "jitdump check jit.dump",
]
PRINTERS = [*READERS, "--help", "report --help", "list sw", "doctor"]
RECORDERS = ["record -o - true", "stat record -o - true", "stat --log-fd 1 true"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("failures") / "app")


@pytest.fixture
def inputs(program):
    usual_profile(program).write()
    header = struct.pack("<6IQQ", 0x4A695444, 1, 40, 62, 0, 7, 1, 0)
    Path("jit.dump").write_bytes(header + struct.pack("<IIQ", 3, 16, 2) + b"cut short")


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))


@pytest.mark.parametrize("command", [*PRINTERS, *RECORDERS, "top -d 0.1 sleep 600"])
def test_a_full_disk_is_an_error(inputs, command):
    with open("/dev/full", "w") as full:
        errors = hotline(*command.split(), stdout=full, status=1).stderr
    assert errors.count("cannot write") == 1 and errors.endswith(": No space left on device\n")


@pytest.mark.parametrize("command", PRINTERS)
def test_a_closed_pipe_ends_it_as_it_ends_any_filter(inputs, closed_pipe, command):
    assert hotline(*command.split(), stdout=closed_pipe, status=-signal.SIGPIPE).stderr == ""


@pytest.mark.parametrize("command", [*RECORDERS, "stat --log-fd 1 -I 10 sleep 600"])
def test_a_closed_pipe_is_an_error_where_a_command_runs(closed_pipe, command):
    """A command that ran on would hold our pipe for standard error open."""
    assert "Broken pipe" in hotline(*command.split(), stdout=closed_pipe, status=1).stderr


@pytest.mark.parametrize("command", ["export -f html", "diff perf.data perf.data"])
def test_a_file_that_was_not_finished_is_removed(inputs, command):
    errors = hotline(*command.split(), "-o", "out", preexec_fn=limit_file_size, status=1).stderr
    assert "cannot write to out: File too large" in errors and not Path("out").exists()


@pytest.mark.parametrize(
    "command",
    [
        "record --no-jit -o out true",
        "stat record -o out true",
        "stat -o out true",
        "inject --jit -o out",
    ],
)
def test_a_recorder_names_the_file_that_it_cannot_write(inputs, command):
    result = hotline(*command.split(), preexec_fn=limit_file_size, status=1)
    assert "cannot write to out: File too large" in result.stderr


def test_messages_never_land_in_the_output():
    Profile(Program("gone")).run("a", 5).write()
    Path("gone").unlink()
    run("sh", "-c", f"'{HOTLINE}' export -f folded -o out 2>&-")
    assert Path("out").read_text() == "app;[gone] 5\n"


def test_an_input_that_is_redirected_is_not_overwritten(inputs):
    with open("perf.data") as data:
        result = hotline("export", "-f", "svg", "-i", "-", "-o", "perf.data", stdin=data, status=1)
    assert "is an input" in result.stderr


@pytest.fixture(scope="module")
def shrinks(tmp_path_factory):
    source = Path(__file__).with_name("shrink.c")
    library = build_program(
        tmp_path_factory.mktemp("shrink") / "lib.so", "-shared", "-fPIC", source
    )

    def check(name, *command):
        path = Path(name).resolve()
        errors = hotline(*command, env={"LD_PRELOAD": library, "SHRINK": path}, status=1).stderr
        assert f"{path} shrank" in errors

    return check


@pytest.mark.once
@pytest.mark.parametrize("command", READERS)
def test_a_recording_that_shrinks_is_named(inputs, shrinks, command):
    shrinks("jit.dump" if "jitdump" in command else "perf.data", *command.split())


@pytest.mark.once
def test_counts_that_shrink_are_named(shrinks):
    hotline("stat", "record", "true")
    shrinks("perf.data", "stat", "report")


@pytest.mark.once
@pytest.mark.parametrize("command", ["report", "script", "annotate", "export -f html"])
def test_a_binary_that_shrinks_is_named(shrinks, command):
    usual_profile(Program("app")).write()
    shrinks("app", *command.split())


@pytest.mark.once
def test_a_recording_that_shrinks_while_tracepoints_are_printed():
    data = Recording(Event("test:point", USUAL | RAW, type=2, config=5))
    field = "field:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;"
    data.tracepoint_format(f'name: point\nID: 5\nformat:\n\t{field}\n\nprint fmt: "text"\n')
    for time in range(1, 20000):
        data.sample(7, 1, time, raw=data.pack("I", 5))
    data.write()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with background(HOTLINE, "script", "--jobs", 1, **pipes) as script:
        assert "test:point" in script.stdout.readline()  # It cannot finish before we read on.
        os.truncate("perf.data", 0)
        assert "perf.data shrank" in script.communicate()[1] and script.returncode == 1
