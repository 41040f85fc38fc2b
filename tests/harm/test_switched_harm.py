""".NET, Erlang and Julia are asked to name their code, which must change nothing else."""

from pathlib import Path

import pytest

from support import HOTLINE, hotline, need_root, run
from support.dotnet import DOTNET_SETTINGS, build_dotnet
from support.harm import AWAIT_DAEMON, recorded_warnings, shell, unharmed
from support.runtimes import installed

pytestmark = [pytest.mark.runtimes, pytest.mark.once]

LIST_DESCRIPTORS = {"descriptors": "ls /proc/$$/fd"}
JULIA = "julia --startup-file=no"

TOOL = """
using System;
using System.Diagnostics;
using System.IO;

class Tool
{
    static void Main(string[] words)
    {
        if (words[0] == "fail")
            Environment.Exit(new Func<int>(() => { Console.WriteLine("failing"); return 3; })());
        if (words[0] == "child")
            Process.Start("sh", "descriptors").WaitForExit();
        if (words[0] != "daemon")
            return;
        File.WriteAllText("ready", "\\n");
        File.ReadAllText("go");
        File.WriteAllText("done", "");
    }
}
"""


def test_only_the_documented_variables_are_added():
    alone, recorded = (
        set(result.stdout.split("\0"))
        for result in (run("env", "-0"), hotline("record", "env", "-0"))
    )
    assert recorded ^ alone == {
        "DOTNET_PerfMapEnabled=02",
        "DOTNET_PerfMapStubGranularity=2",
        "ERL_FLAGS=+JPperf true",
        "ENABLE_JITPROFILING=01",
    }


@pytest.fixture(scope="module")
def dotnet(tmp_path_factory):
    """The runtime, and the files of a program for it."""
    folder = tmp_path_factory.mktemp("tool")
    (folder / "Tool.cs").write_text(TOOL)
    libraries = ("System.Diagnostics.Process", "System.ComponentModel.Primitives")
    runtime, _ = build_dotnet(folder / "Tool.cs", folder, libraries)
    return runtime, {**LIST_DESCRIPTORS, **{path.name: path for path in folder.iterdir()}}


@pytest.mark.parametrize(("word", "status"), [("fail", 3), ("child", 0)])
def test_dotnet_and_its_child(dotnet, word, status):
    runtime, files = dotnet
    assert unharmed(runtime, "Tool.dll", word, files=files, env=DOTNET_SETTINGS, status=status)


def test_a_dotnet_daemon_that_outlives_the_recording(dotnet):
    runtime, files = dotnet
    script = f"setsid dotnet Tool.dll daemon >log 2>&1 & {AWAIT_DAEMON}; echo up"
    # Its sockets for debuggers stay in /tmp until a moment after it is done.
    settings = {**DOTNET_SETTINGS, "DOTNET_EnableDiagnostics_IPC": 0}
    settings["DOTNET_EnableDiagnostics_Debugger"] = 0
    assert unharmed(*shell(script, runtime), files=files, env=settings, daemon=True) == "up\n"


def erlang(expression):
    return (installed("erlang", "erl"), "+S", "1", "-noshell", "-eval", f"{expression}, halt().")


def test_eunit_with_coverage():
    module = """
        -module(sign).
        -include_lib("eunit/include/eunit.hrl").
        sign(N) when N < 0 -> -1;
        sign(_) -> 1.
        many_test() -> [1 = sign(N) || N <- lists:seq(0, 9999)].
    """
    steps = "cover:compile(sign), eunit:test(sign), cover:analyse_to_file(sign)"
    # The file that it writes holds the time of day.
    steps += ', io:format("~p", [cover:analyse(sign, calls, line)])'
    output = unharmed(*erlang(steps), files={"sign.erl": module}, names_only=["*.out"])
    assert "Test passed" in output and "10000" in output


def test_erlangs_arguments_and_its_child():
    steps = 'io:format("~p ~s", [init:get_arguments(), os:cmd("sh descriptors")])'
    assert "noshell" in unharmed(*erlang(steps), files=LIST_DESCRIPTORS)


def test_a_detached_erlang_that_outlives_the_recording():
    steps = 'os:cmd("echo >ready; cat go"), file:write_file("done", "")'
    command = ("sh", "-c", f'"$@" -detached; {AWAIT_DAEMON}; echo up', "sh", *erlang(steps))
    assert unharmed(*command, daemon=True) == "up\n"


def test_erlang_where_code_may_not_be_writable():
    set_mdwe = "import ctypes, os, sys; ctypes.CDLL(None).prctl(65, 1, 0, 0, 0) and sys.exit(77)"
    forbid = ("/usr/bin/python3", "-c", f"{set_mdwe}; os.execvp(sys.argv[1], sys.argv[1:])")
    if run(*forbid, "true", status=None).returncode:
        pytest.skip("PR_SET_MDWE takes Linux 6.3")
    result = run(*forbid, HOTLINE, "record", *erlang('io:format("ran")'))
    assert result.stdout == "ran" and "Erlang was not asked" in result.stderr


def julia(script, **options):
    return unharmed(*shell(script, installed("julia")), **options)


@pytest.mark.parametrize("limit", ["-f 1", pytest.param("-Sf1", marks=pytest.mark.sweep)])
def test_julia_with_a_limit_on_the_size_of_files(limit):
    script = (
        f"ulimit {limit}; {installed('julia')} --startup-file=no -e 'f(x) = x + 1; print(f(2))'"
    )
    assert unharmed("bash", "-c", script) == "3"
    assert "Julia was not asked to name its code, because the size" in recorded_warnings()


def test_julia_under_a_limit_that_the_recorder_inherits():
    command = (HOTLINE, "record", installed("julia"), "--startup-file=no", "-e", "print(6 * 7)")
    result = run("sh", "-c", 'ulimit -f 20000; exec "$@"', "sh", *command)
    assert result.stdout == "42" and "Julia was not asked" in result.stderr


def test_julia_leaves_its_home_alone_and_its_child_has_no_more_descriptors():
    code = "run(`sh descriptors`); println(readdir(homedir()))"
    script = f"{JULIA} -e '{code}'; HOME=/proc {JULIA} -e 'println(6 * 7)'"
    assert julia(script, files=LIST_DESCRIPTORS).endswith("String[]\n42\n")


def test_julia_with_a_full_disk_for_its_dump():
    need_root()
    Path("small").mkdir()
    script = 'mount -t tmpfs -o size=4k none small && JITDUMPDIR=$PWD/small exec "$@"'
    command = (installed("julia"), "--startup-file=no", "-e", "print(sum(x -> x^2, Set(1:3)))")
    result = run("unshare", "-m", "sh", "-c", script, "sh", HOTLINE, "record", *command)
    assert result.stdout == "14" and "nearly full" in result.stderr


@pytest.mark.parametrize("option", ["ro", "noexec"])
def test_julia_that_a_tool_starts_in_a_home_that_cannot_take_its_dump(option):
    need_root()
    Path("home").mkdir()
    script = f'mount -t tmpfs -o {option} none home && HOME=$PWD/home exec "$@"'
    command = (HOTLINE, "record", "sh", "-c", '"$TOOL" --startup-file=no -e "print(6 * 7)" 2>&1')
    result = run(
        "unshare", "-m", "sh", "-c", script, "sh", *command, env={"TOOL": installed("julia")}
    )
    assert result.stdout == "42" and "Julia was not asked" in result.stderr


@pytest.mark.sweep
def test_julias_tests_with_coverage():
    files = {"test.jl": "using Test\nsgn(n) = n < 0 ? -1 : 1\n@test sum(sgn, 0:9999) == 10000\n"}
    script = (
        f"{JULIA} --code-coverage=lcov.info --code-coverage=@ test.jl; grep -c test.jl lcov.info"
    )
    assert julia(script, files=files) == "1\n"


def test_a_julia_daemon_that_outlives_the_recording():
    code = """
        write("ready", "\\n"); read("go")
        println(sum(x -> x^2, Set(1:3))); flush(stdout); touch("done")
    """
    script = f"setsid {JULIA} daemon.jl >log 2>&1 & {AWAIT_DAEMON}; echo up"
    assert julia(script, files={"daemon.jl": code}, daemon=True) == "up\n"
