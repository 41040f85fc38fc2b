"""`record --alloc` on programs that allocate through malloc and new."""

import shutil
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from support import HOTLINE, absent, background, build_program, folded, hotline, in_order, rows, run
from support.allocations import MB, SOURCES, allocated, live, marked_line
from support.recording import Control, finish, perf_script, summary
from support.stalls import HUGE_RING

FLAGS = ("-O2", "-g", "-fno-builtin", "-fno-optimize-sibling-calls", "-pthread")
OPERATORS = ("with_new", "with_array", "with_nothrow", "with_alignment")
ALLOCATORS = {"glibc": "", "jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4"}


@pytest.fixture(scope="module")
def heap(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("heap") / "heap", *FLAGS, SOURCES / "heap.c")


def build_objects(output, *flags):
    return build_program(output, *FLAGS, SOURCES / "objects.cc", *flags, compiler="g++")


def library_of(allocator):
    name = ALLOCATORS[allocator]
    if name and run("gcc", f"-print-file-name={name}").stdout.strip() == name:
        absent(f"{name} is not installed")
    return name


def record(*arguments, interval="=256K", **options):
    """A fixed interval gives a run of equal blocks to within one interval."""
    return hotline("record", f"--alloc{interval}", *HUGE_RING, *arguments, **options)


def check_totals(data="perf.data"):
    made = allocated(data=data)
    assert made["small_blocks"] == approx(256 * MB, rel=0.02)
    assert made["large_blocks"] == 256 * MB
    assert live(data=data)["leak"] == approx(32 * MB, rel=0.05)
    assert live(data=data).most_common(1)[0][0] == "leak"
    assert not {"small_blocks", "large_blocks"} & set(live(data=data))


def test_totals_and_a_leak_with_whole_stacks(heap):
    errors = record(heap, "totals", interval="").stderr
    assert "not sampled" not in errors
    check_totals()
    assert live("srcline").most_common(1)[0][0].endswith(marked_line("heap.c", "/* leaks */"))
    stacks = folded("perf.data", "-e", "live-bytes")
    leaking = [stack for stack in stacks if "leak" in stack]
    assert leaking and all(in_order(stack, "_start", "main", "totals") for stack in leaking)


def test_a_plain_user(heap, unprivileged):
    program = unprivileged.home / "heap"
    program.write_bytes(heap.read_bytes())
    program.chmod(0o755)
    # A plain user's rings are small, so a loaded machine can lose samples, which must be said.
    for _ in range(20):
        errors = unprivileged.hotline("record", "--alloc", program, "totals").stderr
        if not summary(errors).lost:
            break
        assert "live-bytes wrong" in errors
    check_totals(unprivileged.home / "perf.data")


@pytest.mark.once
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_relatives_of_malloc_under_the_users_own_preload(heap, allocator):
    environment = {"LD_PRELOAD": library_of(allocator)}
    record(heap, "relatives", interval="=1M", env=environment)
    made, left = allocated(), live()
    for name in ("calloc", "aligned_alloc", "memalign", "posix_memalign", "valloc", "realloc"):
        assert made[f"with_{name}"] == approx(256 * MB, rel=0.02), name
        assert f"with_{name}" not in left
    # The usable size of a block tells the allocators apart.
    alone = run(heap, "corners", env=environment).stdout
    assert record(heap, "corners", env=environment).stdout == alone
    assert live()["survives_realloc"] == 2 * MB


def check_operators(*command):
    assert record(*command).stdout == run(*command).stdout
    made, left = allocated(), live()
    for name in OPERATORS:
        assert made[name] == approx(128 * MB, rel=0.02), name
        assert name not in left
    assert left["leak"] == approx(16 * MB, rel=0.05)


@pytest.mark.once
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_new_and_delete(allocator):
    library = library_of(allocator)
    linking = ("-Wl,--no-as-needed", f"-l:{library}") if library else ()
    program = build_objects("objects", *linking)
    check_operators(program)


@pytest.mark.once
def test_a_cpp_plugin_of_a_c_program():
    host = build_program("host", SOURCES / "host.c", "-ldl")
    check_operators(host, build_objects("objects.so", "-shared", "-fPIC"))


@pytest.mark.once
def test_a_program_keeps_the_operators_that_it_replaced():
    program = build_objects("objects", "-DREPLACES_OPERATORS")
    assert record(program).stdout == run(program).stdout
    assert sum(allocated().values()) == approx((3 * 136 + 17 + 128) * MB, rel=0.02)


@pytest.mark.once
def test_alternating_blocks_are_not_confused(heap):
    """Of 4096 samples, a quarter is expected, with a deviation of 2.7% of that."""
    record(heap, "pairs")
    assert allocated()["first_of_pair"] == approx(256 * MB, rel=0.14)
    assert allocated()["second_of_pair"] == approx(768 * MB, rel=0.05)


@pytest.mark.once
def test_a_flood_is_thinned_and_keeps_its_total(heap):
    taken = summary(record(heap, "flood", interval="").stderr)
    assert taken.samples < 100_000
    assert taken.lost or allocated()["flood"] == approx(10**6 * MB, rel=0.02)


def test_evenly_spaced_blocks_are_all_remembered(heap):
    record(heap, "row")
    assert live()["row"] == 900 * MB


def test_blocks_that_another_thread_frees(heap):
    record(heap, "threads")
    assert (allocated()["hand_over"], live()["hand_over"]) == (64 * MB, 16 * MB)


def test_forked_children_sample_apart_and_cannot_free_their_parents_block(heap):
    """Each of 200 children is sampled with a chance of one half."""
    record("sh", "-c", f"{heap} children; true")
    assert live()["before_fork"] == 8 * MB
    assert live()["in_child"] == approx(25 * MB, rel=0.36)


def test_a_free_counts_while_sampling_is_paused(heap):
    control = Control()
    command = (HOTLINE, "record", "--alloc", *HUGE_RING, control.flag, "-D", "-1", heap, "steps")
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    with background(*command, **pipes, text=True) as recorder:
        for request, step in (("ping", "l"), ("enable", "a"), ("disable", "f")):
            control.send(request)
            print(step, end="", file=recorder.stdin, flush=True)
            assert recorder.stdout.readline() == "done\n"
        recorder.stdin.close()
        finish(recorder)
    assert allocated()["before_fork"] == 8 * MB and "leak" not in allocated()
    assert "before_fork" not in live()


@pytest.mark.parametrize(
    "flags",
    [("--off-cpu",), ("--no-jit", "--call-graph", "none"), ("-z", "--call-graph", "dwarf")],
    ids=" ".join,
)
def test_with_other_flags(heap, flags):
    record(*flags, heap, "totals")
    check_totals()


def test_perf_reads_both_events_from_a_file_and_we_from_a_pipe(heap):
    """The pause makes the recorder flush while blocks are live."""
    command = ("sh", "-c", f"(printf l; sleep 1; printf a) | {heap} steps >/dev/null")
    record(*command)
    samples = perf_script("-F", "event,period,ip,sym")
    for event in ("alloc-bytes", "live-bytes"):
        ours = [lines for lines in samples if event in lines[0] and "leak" in lines[1]]
        assert sum(int(lines[0].split()[0]) for lines in ours) == approx(32 * MB, rel=0.02)
    Path("piped").write_bytes(record("-o", "-", *command, text=False).stdout)
    assert live(data="piped")["leak"] == approx(32 * MB, rel=0.02)


@pytest.mark.once
@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("musl-gcc", ()), ("gcc", ("-fsanitize=address",))],
    ids=["musl", "asan"],
)
def test_other_c_libraries_run_unchanged(compiler, flags):
    program = build_program("heap", *FLAGS, *flags, SOURCES / "heap.c", compiler=compiler)
    record(program, "threads", env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert live()["hand_over"] == 16 * MB


def test_what_cannot_be_seen_is_said(heap):
    build_program("static", "-static", *FLAGS, SOURCES / "heap.c")
    Path("own.c").write_text(
        "void *__libc_malloc(unsigned long);"
        "void *malloc(unsigned long size) { return __libc_malloc(size); }"
    )
    build_program("own", *FLAGS, SOURCES / "heap.c", "own.c")
    errors = record("sh", "-c", f"./static threads; ./own threads; {heap} threads").stderr
    assert "allocations of static are not sampled: it did not load the agent" in errors
    assert "allocations of own are not sampled: it has an allocator linked into it" in errors
    assert errors.count("are not sampled") == 2
    with background(heap, "steps", stdin=subprocess.PIPE) as running:
        errors = record("-p", running.pid, "true").stderr
    assert "allocations of heap are not sampled: only a JVM can be attached to" in errors


@pytest.mark.once
def test_an_inner_recording_takes_the_allocations_from_the_outer(heap):
    """Both have breakpoints on the same addresses, and neither may count a block twice."""
    record(HOTLINE, "record", "-o", "inner", "--alloc=256K", *HUGE_RING, heap, "threads")
    assert allocated(data="inner")["hand_over"] == 64 * MB
    assert "hand_over" not in allocated()


@pytest.mark.once
def test_numpy_arrays_have_their_python_line():
    if run("/usr/bin/python3", "-c", "import numpy", status=None).returncode:
        absent("python3-numpy is not installed")
    errors = record("/usr/bin/python3", SOURCES / "arrays.py").stderr
    assert "does not see objects of up to 512 bytes" in errors
    flags = ("--frames", "program", "--children", "-s", "srcline")
    for event, comment, size in (
        ("alloc-bytes", "# temporary", 400),
        ("live-bytes", "# leaks", 100),
    ):
        line = marked_line("arrays.py", comment)
        (row,) = (
            row for row in rows("perf.data", "-e", event, *flags) if row["srcline"].endswith(line)
        )
        assert row["total_period"] == approx(size * MB, rel=0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--alloc=0", "true"), "not a number of bytes"),
        (("--alloc=2G", "true"), "up to 1G"),
        (("--alloc", "-t", "1"), "cannot be combined with -C or -t"),
        (("--alloc", "-G", "none"), "needs a command"),
    ],
)
def test_wrong_usage(arguments, message):
    assert message in hotline("record", *arguments, status=2).stderr


def test_without_the_agents_the_program_runs_and_the_user_is_told(heap):
    """This is the case of the static build."""
    alone = Path(shutil.copy(HOTLINE, ".")).absolute()
    result = run(alone, "record", "--alloc", heap, "corners")
    assert result.stdout == run(heap, "corners").stdout
    assert "malloc and new are not sampled: libhotline-malloc.so is neither in" in result.stderr


def test_the_temporary_folder_is_removed():
    result = record("sh", "-c", 'echo "${JAVA_TOOL_OPTIONS##*,}"')
    lease = Path(result.stdout.split()[0])
    assert lease.parent.name.startswith("hotline-") and not lease.parent.exists()
