"""Code is named wherever it is mapped from, also after its process has gone."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support import background, folded, hotline, need, need_root, report, rows, run, share
from support.binaries import PAGE, PERF_RECORD, build, code_segments, functions
from support.recording import attached, finish

FLAGS = ("-e", "cpu-clock:u", "-F", "2000")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    output = tmp_path_factory.mktemp("unusual") / "program"
    return build(output, "-O1", "-g", "-fno-omit-frame-pointer", source="unusual_memory.c")


def plugin(name="plugin.so", *flags):
    return build(name, "-O1", "-g", "-shared", "-fPIC", *flags, source="plugin.c")


def record(recorder, *command, **options):
    if recorder == "hotline":
        return hotline("record", *FLAGS, *command, **options)
    need("perf")
    return run(*PERF_RECORD, *FLAGS, "--call-graph", "dwarf,4096", *command)


def whole_share(*names, **options):
    """The part of all samples that has a whole stack, which ends with main, drive and these."""
    ending = ("main", "drive", *names)
    stacks = folded(**options)
    return share(stacks, lambda stack: stack[1] == "_start" and stack[-len(ending) :] == ending)


@pytest.mark.once
@pytest.mark.parametrize("identity", ["-Wl,--build-id", "-Wl,--build-id=none"])
@pytest.mark.parametrize("kind", ["memfd", "shm"])
def test_library_without_a_name(program, kind, identity):
    need_root()
    library = plugin("plugin.so", identity)
    record("hotline", program, "load", kind, library)
    library.unlink()
    assert whole_share("plugin_entry", "plugin_inner") > 0.9


def test_a_memfd_is_kept_for_its_lines_and_unwind_data(program):
    need_root()
    record("hotline", "--call-graph", "dwarf,4096", program, "load", "memfd", plugin())
    assert whole_share("plugin_entry", "plugin_inner") > 0.9
    top = rows("perf.data", "-s", "dso,srcline")[0]
    assert top["dso"] == "memfd:code" and "plugin.c:" in top["srcline"]


@pytest.mark.once
def test_the_advice_on_a_memfd_that_perf_recorded_works(program):
    library = plugin()
    record("perf", "--buildid-mmap", program, "load", "memfd", library)
    (advice,) = [text for text in report()["warnings"] if "--symfs" in text]
    Path("root").mkdir()
    library.rename(Path("root", advice.split()[-1]))
    assert rows("perf.data", "--symfs", "root", "-s", "sym")[0]["sym"] == "plugin_inner"


@pytest.mark.parametrize("kind", ["memfd", "deleted"])
def test_library_without_a_name_or_privileges(program, kind, unprivileged, monkeypatch):
    """Only the loaded part can be read, which lacks the names of local functions."""
    monkeypatch.chdir(unprivileged.home)
    shutil.copy(program, "program")
    command = ("./program", "load", kind, plugin(), "wait")
    with background(*command, **PIPES, **unprivileged.identity) as process:
        process.stdout.readline()
        until_it_ends = ("sh", "-c", "echo; cat")
        pipes = {"stdin": process.stdout, "stdout": process.stdin}
        unprivileged.hotline("record", *FLAGS, "-p", process.pid, "--", *until_it_ends, **pipes)
    stacks = folded()
    assert share(stacks, lambda stack: stack[-4:-1] == ("main", "drive", "plugin_entry")) > 0.9
    assert any("only its exported functions" in text for text in report()["warnings"])


@pytest.mark.once
def test_program_in_a_memfd(program):
    record("hotline", program, "exec")
    assert whole_share("hot") > 0.9


@pytest.mark.parametrize("recorder", ["hotline", "perf"])
@pytest.mark.parametrize("container", ["archive", "program"])
def test_libraries_inside_another_file(program, container, recorder):
    contents = bytearray(program.read_bytes() if container == "program" else b"PK\3\4")
    entries = []
    for name in ("first", "second"):
        library = plugin(name, f"-DINNER={name}", "-fuse-ld=lld" if name == "first" else "-O1")
        contents += bytes(-len(contents) % PAGE)
        (code,) = code_segments(library)
        entry = functions(library)["plugin_entry"].address
        entries.append(len(contents) + entry - code.address + code.offset)
        contents += library.read_bytes()
        library.unlink()
    bundle = Path("bundle").absolute()
    bundle.write_bytes(contents)
    bundle.chmod(0o755)
    record(recorder, bundle if container == "program" else program, "members", bundle, *entries)
    assert "plugin.c:" in rows("perf.data", "-s", "srcline")[0]["srcline"]
    if recorder == "hotline":
        bundle.unlink()
    assert whole_share("plugin_entry", "first") > 0.3
    assert whole_share("plugin_entry", "second") > 0.3


@pytest.mark.once
@pytest.mark.parametrize(
    ("kind", "recorder"),
    [("private", "hotline"), ("memfd", "hotline"), ("deleted", "hotline"), ("private", "perf")],
)
def test_text_that_was_copied_to_other_memory(program, kind, recorder):
    record(recorder, program, "huge", kind)
    assert whole_share("hot") > 0.9
    on_trust = any("taken on trust" in text for text in report()["warnings"])
    assert on_trust == (recorder == "perf")


@pytest.mark.parametrize("kind", ["private", "deleted"])
def test_text_that_was_copied_before_we_attach(program, kind):
    with background(program, "huge", kind, "wait", **PIPES) as process:
        process.stdout.readline()
        with attached("-e", "cpu-clock:u", "-p", process.pid) as recorder:
            process.stdin.close()
            finish(recorder)
    assert whole_share("hot") > 0.9


@pytest.mark.once
def test_other_code_in_the_place_of_text_does_not_get_its_names(program):
    record("hotline", program, "replace")
    assert rows("perf.data", "-s", "dso")[0]["dso"] == "[anon]"


@pytest.mark.once
@pytest.mark.parametrize(
    ("kind", "recorder"),
    [(kind, "hotline") for kind in ("memfd", "shared", "sysv", "shm", "deleted", "kept")]
    + [(kind, "perf") for kind in ("shm", "kept")],
)
def test_a_perf_map_holds_for_any_memory(program, kind, recorder):
    perf_map = Path(record(recorder, program, "jit", kind).stdout.strip())
    try:
        assert whole_share("generated") > 0.9
    finally:
        perf_map.unlink()
