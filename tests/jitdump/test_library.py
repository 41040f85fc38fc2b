"""libjitdump, through small programs, `hotline jitdump` and stock perf."""

import json
import re
from pathlib import Path

import pytest

from support import BUILD, ROOT, build_program, folded, hotline, in_order, need_root, run, share
from support.stalls import ROOMY_RING
from support.stock_perf import injected_stacks, perf, record_and_inject

LIBRARY = ROOT / "lib" / "jitdump"
BUILT = BUILD / "lib" / "jitdump"
EXAMPLE = (BUILD / "examples/jit/example-jit", ROOT / "examples/jit/shuffle.calc")


def build_writer(output, *arguments):
    source = Path(__file__).with_name("writer.c")
    return build_program(output, "-O1", "-g", "-pthread", f"-I{LIBRARY}", source, *arguments)


@pytest.fixture(scope="module")
def writer(tmp_path_factory):
    output = tmp_path_factory.mktemp("writer") / "writer"
    return build_writer(output, f"-L{BUILT}", "-ljitdump", f"-Wl,-rpath,{BUILT}")


def checked_info(dump=None):
    """The summary of a dump, by default the only one, in which `check` finds no error."""
    (dump,) = [dump] if dump else Path().glob("jit-*.dump")
    hotline("jitdump", "check", dump)
    return json.loads(hotline("jitdump", "info", "--json", dump).stdout)


@pytest.mark.once
def test_perf_gives_each_function_of_sixteen_threads_its_own_lines(writer):
    record_and_inject("-F", "4000", *ROOMY_RING, writer, "threads")
    assert checked_info()["records"]["load"] == 128
    text = perf("script", "-i", "injected.data", "-F", "ip,sym,srcline").stdout
    seen = set(re.findall(r" f(\d+)\n\s*(\S+)", text))
    assert len(seen) >= 120
    assert all(line == f"f{number}.src:{int(number) + 1}" for number, line in seen), seen


@pytest.mark.once
@pytest.mark.parametrize("sanitizer", ["thread", "address,undefined"])
def test_sanitizers_find_nothing(sanitizer):
    sources = LIBRARY.glob("*.c")
    program = build_writer("writer", "-D_GNU_SOURCE", f"-fsanitize={sanitizer}", *sources)
    # The thread sanitizer cannot cope with every layout that the kernel may choose.
    run("setarch", "-R", program, "threads")
    assert checked_info()["records"]["debug_info"] == 128
    run("setarch", "-R", program, "extensions")


@pytest.mark.once
def test_perf_follows_a_move(writer):
    record_and_inject("-F", "2000", *ROOMY_RING, writer, "move")
    assert checked_info()["records"]["move"] == 1
    samples = perf("script", "-i", "injected.data", "-F", "ip,sym").stdout
    assert samples.count(" wanderer\n") > samples.count("\n") / 2


def test_each_child_that_writes_gets_a_file_of_its_own(writer):
    run(writer, "fork")
    infos = {dump: checked_info(dump) for dump in Path().glob("jit-*.dump")}
    assert sorted(info["last_name"] for info in infos.values()) == ["child"] * 10 + ["parent"]
    for dump, info in infos.items():
        assert dump.name == f"jit-{info['pid']}.dump"
        assert info["first_name"] == info["last_name"]
        assert info["records"]["close"] == 1


def test_failures_are_errors_and_leave_the_file_whole(writer):
    run(writer, "failures")
    info = checked_info()
    assert (info["records"]["load"], info["first_name"], info["last_name"]) == (2, "newer", "fits")


def test_the_dump_of_another_writer_in_the_process_is_left_alone(writer):
    run(writer, "foreign")
    assert checked_info()["records"]["close"] == 1


def test_a_full_disk_leaves_no_torn_record(writer):
    need_root()
    Path("small").mkdir()
    script = 'mount -t tmpfs -o size=8k none small && cd small && "$0" full && cp jit-* ..'
    run("unshare", "-m", "sh", "-c", script, writer)
    assert checked_info()["records"]["load"] > 100


@pytest.mark.parametrize(
    ("mode", "each", "clock"), [("extensions", 1, "monotonic"), ("tsc", 0, "tsc")]
)
def test_extensions_are_written_only_on_request(writer, mode, each, clock):
    run(writer, mode)
    info = checked_info()
    assert info["extensions"] == {"inline_info": each, "unload": each, "note": each}
    assert info["clock"] == clock


@pytest.mark.once
def test_it_exports_only_its_header_and_needs_only_libc():
    declared = re.findall(r"\nJITDUMP_API [^(]*\b(\w+)\(", (LIBRARY / "jitdump.h").read_text())
    symbols = run("nm", "-D", "--defined-only", BUILT / "libjitdump.so").stdout
    exported = re.findall(r" T (\S+)", symbols)
    assert sorted(exported) == sorted(f"{name}@@JITDUMP_1" for name in declared)
    for library in (BUILT / "libjitdump.so", BUILD / "agents/jvm/libhotline-jvm.so"):
        assert re.findall(r"NEEDED +(\S+)", run("objdump", "-p", library).stdout) == ["libc.so.6"]


@pytest.mark.once
def test_perf_unwinds_through_the_example():
    flags = ("-F", "1000", "--call-graph", "dwarf", *ROOMY_RING)
    record_and_inject(*flags, *EXAMPLE, 0.3, env={"JITDUMPDIR": "."})
    checked_info()
    chain = ("main", "run_program", "deal", "shuffle", "divide")
    whole = share(injected_stacks(), lambda s: in_order(s, *chain), lambda s: "divide" in s)
    assert whole > 0.95


def test_hotline_unwinds_through_the_example():
    flags = ("-F", "4000", "--call-graph", "auto,4096", *ROOMY_RING)
    hotline("record", *flags, *EXAMPLE, 0.3, env={"JITDUMPDIR": "."})
    chain = ("main", "run_program", "deal", "shuffle", "scramble", "native_scramble")
    assert share(folded(), lambda s: in_order(s, *chain), lambda s: chain[-1] in s) > 0.95
