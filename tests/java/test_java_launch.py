"""JVMs that `hotline record` starts."""

import re
import shutil
from pathlib import Path

import pytest

from support import HOTLINE, folded, hotline, in_order, report, rows, run, share
from support.java import HOT_FLAGS, SOURCES, whole_share
from support.runtimes import commonest_line
from support.stalls import HUGE_RING, NO_STACKS

INLINED = ("Hot.hot", "Hot.first", "Hot.second", "Hot.third")


def test_stacks_lines_and_inlined_methods(each_java):
    result = hotline(
        "record", "--jit-switches", "-g", *HUGE_RING, *each_java, *HOT_FLAGS, "Hot", 500
    )
    assert result.stdout == "done\n"
    stacks = folded()
    assert whole_share(stacks) >= 0.95
    assert share(stacks, lambda s: s[-4:] == INLINED, lambda s: "Hot.hot" in s) >= 0.8

    source = (SOURCES / "Hot.java").read_text()
    line = source[: source.index("// the hot line")].count("\n") + 1
    assert commonest_line("perf.data", "Hot.hot") == f"Hot.java:{line}"
    assert [path.name for path in Path().iterdir()] == ["perf.data"]


def test_a_program_without_its_agent_says_so(java):
    alone = Path(shutil.copy(HOTLINE, ".")).absolute()
    messages = run(alone, "record", "--jit-switches", java[0], "-version").stderr
    assert "Java code will have no names: libhotline-jvm.so" in messages
    assert "Java" not in run(alone, "record", "--jit-switches", "true").stderr


@pytest.mark.once
def test_a_jvm_that_a_build_tool_starts_for_an_ordinary_user(java, unprivileged):
    command = ("sh", "-c", '"$@"; true', "sh", *java, *HOT_FLAGS, "Hot", 300)
    unprivileged.hotline("record", "--jit-switches", "-g", "-F", "500", *command)
    assert whole_share(folded(unprivileged.home / "perf.data")) >= 0.95


@pytest.mark.once
def test_interpreted_callers_lead_on_to_the_native_start(each_java):
    excluded = "-XX:CompileCommand=exclude,Hot::middle"
    flags = ("-F", "8000", "--call-graph", "auto,8192", *HUGE_RING)
    hotline("record", "--jit-switches", *flags, *each_java, *HOT_FLAGS, excluded, "Hot", 600)
    chain = ("start_thread", "call_stub", "Hot.outer", "Interpreter", "Hot.hot")

    def is_warm(stack):
        """At first all four callers are interpreted."""
        return "Hot.hot" in stack and stack.count("Interpreter") < 4

    assert share(folded(), lambda stack: in_order(stack, *chain), is_warm) >= 0.95


@pytest.mark.once
def test_no_sample_gets_the_name_of_an_unloaded_method(each_java):
    # A small code cache makes the sweeper of older JDKs free code promptly.
    flags = ("-Xbatch", "-XX:+UseSerialGC", "-XX:ReservedCodeCacheSize=4m")
    hotline("record", "--jit-switches", "-F", "4000", *NO_STACKS, *each_java, *flags, "Turnover")
    samples = {}
    for row in rows("perf.data", "-s", "comm,sym"):
        if found := re.match(r"Turnover\$(\w+)\.applyAsLong", row["sym"]):
            samples[row["comm"], found[1]] = row["samples"]
    assert set(samples) == {("Even", "Even"), ("Odd", "Odd")}, samples


def write_sources(count):
    methods = "".join(
        f"""List<String> m{i}(Map<String, List<Integer>> map) {{
            return map.entrySet().stream().filter(e -> e.getValue().size() > {i})
                .map(e -> e.getKey() + {i}).sorted().collect(Collectors.toList());
        }}"""
        for i in range(10)
    )
    for i in range(count):
        imports = "import java.util.*; import java.util.stream.*;"
        Path(f"C{i}.java").write_text(f"{imports} class C{i} {{ {methods} }}")
    return Path().glob("C*.java")


@pytest.mark.once
def test_javac_is_named_and_whole(each_java):
    hotline(
        "record",
        "--jit-switches",
        "-g",
        "-F",
        "500",
        each_java[0].with_name("javac"),
        *write_sources(20),
    )
    stacks = folded("perf.data", "--no-inline")
    in_java = {stack: count for stack, count in stacks.items() if stack[0] == "javac"}
    assert share(in_java, lambda stack: "[cut]" not in stack, at_least=200) >= 0.95
    assert report()["quality"]["unnamed_samples"] <= 0.01 * stacks.total()
