"""Node.js with no flags: the one on PATH, and under `runtimes` each supported version."""

import shutil
from pathlib import Path

import pytest

from support import folded, hotline, need, report, rows, run, share
from support.runtimes import commonest_line, hot_line, installed, share_with_callers
from support.stalls import HUGE_RING, NO_STACKS

HERE = Path(__file__).parent
VERSIONS = [pytest.param(f"node{n}", marks=pytest.mark.runtimes) for n in (18, 20, 24)]


@pytest.fixture(scope="module", params=["default", *VERSIONS])
def node(request):
    if request.param != "default":
        return installed(request.param)
    need("node")
    return shutil.which("node")


@pytest.fixture(scope="module")
def split(node, tmp_path_factory):
    folder = tmp_path_factory.mktemp("split")
    result = hotline(
        "record",
        "--jit-switches",
        "-F",
        "2000",
        *HUGE_RING,
        node,
        HERE / "split.js",
        900,
        cwd=folder,
    )
    assert result.stdout == "done\n"
    assert [path.name for path in folder.iterdir()] == ["perf.data"]
    return folder / "perf.data"


@pytest.mark.nodwarf
def test_the_split_is_three_to_one(split):
    found = [row for row in rows(split, "-s", "sym") if row["sym"] in ("heavy", "light")]
    assert [row["sym"] for row in found] == ["heavy", "light"]
    assert 0.67 < found[0]["samples"] / (found[0]["samples"] + found[1]["samples"]) < 0.83


def test_stacks_have_all_callers_and_reach_the_start(split):
    stacks = folded(split)
    assert share_with_callers(stacks, "_start", "node::Start", "outer", "middle", "heavy") >= 0.95


def test_a_function_inlined_from_another_file_has_its_own_line(node):
    hotline(
        "record",
        "--jit-switches",
        *HUGE_RING,
        node,
        "--no-concurrent-recompilation",
        HERE / "inlined.js",
    )
    assert commonest_line("perf.data", "hot").endswith(hot_line(HERE / "mix.js"))
    assert share(folded(), lambda s: s[-2:] == ("hot", "mix"), among=lambda s: "hot" in s) > 0.6


def test_family_of_an_unprivileged_node_in_a_read_only_folder(node, unprivileged, monkeypatch):
    if unprivileged.run("test", "-x", node, status=None).returncode:
        node = unprivileged.borrow(node)
        monkeypatch.setenv("OPENSSL_CONF", "/dev/null")
    script = shutil.copy(HERE / "family.js", unprivileged.home)
    data = unprivileged.home / "perf.data"
    plain = unprivileged.run(node, script, cwd="/", status=7)
    flags = ("-q", *NO_STACKS, "-o", data)
    recorded = unprivileged.hotline(
        "record", "--jit-switches", *flags, node, script, cwd="/", status=7
    )
    assert (recorded.stdout, recorded.stderr) == (plain.stdout, plain.stderr)
    assert {"in_main", "in_worker", "in_child"} <= {row["sym"] for row in rows(data)}


@pytest.mark.once
def test_names_survive_sigkill(node):
    code = "function doomed() { for (let i = 0; i < 2e8; i++); } doomed();"
    hotline(
        "record",
        "--jit-switches",
        *NO_STACKS,
        node,
        "-e",
        code + "process.kill(process.pid, 9)",
        status=137,
    )
    assert "doomed" in {row["sym"] for row in rows()}
    assert not [text for text in report()["warnings"] if text.startswith("the jitdump")]


@pytest.mark.once
def test_code_that_the_collector_moves_keeps_its_name(node):
    code = """
        const all = [];
        for (let i = 0; i < 3000; i++) all.push(eval(`(function f${i % 2}() { return ${i}; })`));
        for (const f of all) for (let i = 0; i < 100; i++) f();
        function moved() { let x = 1; for (let i = 0; i < 1e6; i++) x = (x * 31 + i) % 1000003; }
        for (let round = 0; round < 20; round++) { moved(); all.length >>= 1; gc(); }
    """
    flags = ("--expose-gc", "--compact-on-every-full-gc")
    hotline("record", "--jit-switches", "-F", "4000", *NO_STACKS, node, *flags, "-e", code)
    found = rows("perf.data", "-s", "dso,sym")
    moved = sum(row["samples"] for row in found if row["sym"] == "moved")
    nameless = [row for row in found if row["sym"] == "[unknown]" and "anon" in row["dso"]]
    assert moved > 20 and sum(row["samples"] for row in nameless) <= moved / 20


@pytest.mark.once
@pytest.mark.parametrize("flags", [["--no-sparkplug"], ["--always-sparkplug"]])
def test_unoptimized_code_is_the_caller_of_its_built_ins(node, flags):
    code = """
        function leaf(x) { for (let i = 0; i < 9999; i++) x = (x * 31 + i) % 1000003; return x; }
        function middle() { for (let i = 0; i < 1500; i++) leaf(i); }
        middle();
    """
    has_maglev = run(node, "--no-maglev", "-e", "0", status=None).returncode == 0
    no_maglev = ["--no-maglev"] if has_maglev else []
    hotline(
        "record",
        "--jit-switches",
        "-F",
        "3000",
        *HUGE_RING,
        node,
        "--no-opt",
        *no_maglev,
        *flags,
        "-e",
        code,
    )
    assert share(folded(), lambda stack: "leaf" in stack, among=lambda s: "middle" in s) >= 0.93
