"""Real runtimes that write dumps and maps. Each workload first prints its pid."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import HOTLINE, background, folded, hotline, need, report, rows, run, share
from support.dotnet import DOTNET_SETTINGS, build_dotnet
from support.recording import control_group, joining, wait_until
from support.runtimes import (
    commonest_line,
    files_in_tmp,
    hot_line,
    installed,
    postgresql,
    share_with_callers,
)
from support.stalls import HUGE_RING, MAP, NO_STACKS, open_files, record_until_opened

pytestmark = [pytest.mark.runtimes, pytest.mark.once]
HERE = Path(__file__).parent
CALLS = ("outer", "middle", "hot_leaf")
PHP_JIT = ["-dopcache.enable_cli=1", "-dopcache.jit=tracing", "-dopcache.jit_buffer_size=16M"]


def record(*command, **settings):
    """Gives the lines of output, having checked that nothing was left behind."""
    home = Path("home").absolute()
    home.mkdir(exist_ok=True)
    lines = hotline("record", *HUGE_RING, *command, env={"HOME": home, **settings}).stdout.split()
    assert [file for line in lines if line.isdigit() for file in files_in_tmp(line)] == []
    assert not (home / ".debug").exists()
    return lines


def record_switched(*command, **settings):
    """For the runtimes whose frames are read by default."""
    return record("--jit-switches", *command, **settings)


def hottest_generated():
    return next(row["sym"] for row in rows("perf.data", "-s", "dso,sym") if row["dso"] == "[jit]")


@pytest.fixture(params=["python312", "python314"])
def python(request):
    return installed(request.param)


def test_python(python):
    record_switched("sh", "-c", f'"{python}" "$0"; true', HERE / "work.py")
    assert share_with_callers(folded(), "_start", *CALLS) >= 0.9


def test_a_forked_python_child_has_its_inherited_functions(python):
    _, child = record_switched(python, HERE / "work.py", "fork")
    assert share_with_callers(folded("perf.data", "--pid", child), "<module>", *CALLS) >= 0.9


@pytest.mark.parametrize(
    ("flags", "settings"), [([], {"PYTHONPERFSUPPORT": "1"}), (["-X", "perf"], {})]
)
def test_a_map_that_the_user_asked_of_python_stays(flags, settings):
    Path("pid.py").write_text("import os; print(os.getpid())")
    pid = hotline(
        "record", "--jit-switches", installed("python314"), *flags, "pid.py", env=settings
    ).stdout
    (own,) = files_in_tmp(int(pid))
    own.unlink()


def test_a_map_that_a_makefile_asked_of_python_stays():
    need("make")
    python = installed("python314")
    Path("Makefile").write_text(f'all:\n\t@PYTHONPERFSUPPORT=1 "{python}" {HERE / "work.py"}\n')
    (own,) = files_in_tmp(
        int(record_until_opened(MAP, "--jit-switches", "make", "--no-print-directory"))
    )
    own.unlink()


def test_pythons_own_jit_stays_on():
    command = [installed("python314"), "-c", "import sys; print(sys._jit.is_enabled())"]
    plain = run(*command, env={"PYTHON_JIT": "1"})
    recorded = hotline("record", "--jit-switches", "-q", *command, env={"PYTHON_JIT": "1"})
    assert (recorded.stdout, recorded.stderr) == (plain.stdout, plain.stderr)


def test_dotnet():
    record(*build_dotnet(HERE / "Work.cs"), **DOTNET_SETTINGS)
    assert (
        share_with_callers(folded(), "__libc_start_main", *(f"Work.{name}" for name in CALLS))
        >= 0.9
    )


def test_dotnets_stubs_have_names_and_callers():
    record("-F", "3000", *build_dotnet(HERE / "Stubs.cs"), **DOTNET_SETTINGS)
    stacks = folded()
    assert share_with_callers(stacks, "Stubs.Main", "Stubs.call_all", "ResolveStub") >= 0.95
    assert share(stacks, lambda s: "[anon]" in s, among=lambda s: "Stubs.Main" in s) < 0.02


def test_erlang():
    run(installed("erlang", "erlc"), HERE / "work.erl")
    record(installed("erlang", "erl"), "-noshell", "-s", "work", "main", ERL_FLAGS="+S 1")
    assert share_with_callers(folded(), "work:outer/2", "work:middle/1", "work:hot_leaf/2") >= 0.9
    assert commonest_line("perf.data", "work:hot_leaf/2").endswith(hot_line(HERE / "work.erl"))


def test_julia():
    record(installed("julia"), "--startup-file=no", HERE / "work.jl")
    assert share_with_callers(folded(), "main", *CALLS) >= 0.9
    assert commonest_line("perf.data", "hot_leaf").endswith(hot_line(HERE / "work.jl"))


@pytest.mark.parametrize(
    ("flags", "settings"),
    [(["--yjit"], {}), ([], {"RUBY_YJIT_ENABLE": "1"}), ([], {"RUBYOPT": "--yjit"})],
)
def test_ruby_with_its_jit(flags, settings):
    assert record_switched(installed("ruby"), *flags, HERE / "work.rb", **settings)[1:] == ["true"]
    assert hottest_generated() == "hot_leaf"


def test_ruby_that_turns_its_jit_on_by_itself():
    Path("late.rb").write_text(
        f"p RubyVM::YJIT.enabled?, ARGV; RubyVM::YJIT.enable; load '{HERE / 'work.rb'}'"
    )
    lines = record_switched("sh", "-c", f'"{installed("ruby")}" late.rb "" -v')
    assert lines[:3] + lines[4:] == ["false", '["",', '"-v"]', "true"]
    assert hottest_generated() == "hot_leaf"


def test_rubys_jit_stays_off():
    ruby = installed("ruby")
    script = f'"{ruby}" --yjit -e 1; "{ruby}" -e "p RubyVM::YJIT.enabled?"'
    assert record_switched("sh", "-c", script) == ["false"]


def test_the_report_says_which_flag_hid_the_names():
    hotline("record", "--no-jit", *NO_STACKS, installed("ruby"), "--yjit", HERE / "work.rb")
    assert any("record without --no-jit" in warning for warning in report()["warnings"])


def test_php_with_its_jit():
    need("php")
    assert record_switched("php", *PHP_JIT, HERE / "work.php")[1] == "opcache"
    assert hottest_generated() == "hot_leaf"


def test_phps_jit_stays_off():
    need("php")
    record_switched("php", HERE / "work.php")
    assert "[jit]" not in {row["dso"] for row in rows()}


def test_postgresql(unprivileged):
    """A single-user server, so that nothing listens and nothing stays running."""
    data = unprivileged.home / "cluster"
    unprivileged.run(postgresql("initdb"), "--no-sync", "--no-locale", data)
    server = [postgresql("postgres"), "--single", "-D", data, "-c", "jit_above_cost=0"]
    server += ["-c", "jit_optimize_above_cost=0", "-c", "jit_profiling_support=on", "postgres"]
    terms = " + ".join(f"(i % {n})" for n in range(2, 12))
    query = f"select sum({terms}) from (select generate_series(1, 4000000) i) numbers\n"
    settings = {"JITDUMPDIR": unprivileged.home}
    unprivileged.hotline("record", *NO_STACKS, *server, input=query, env=settings)
    shutil.copy(unprivileged.home / "perf.data", os.curdir)
    assert hottest_generated().startswith("evalexpr")
    assert list(unprivileged.home.glob(".debug/jit/*/jit-*.dump")), "the user asked for that dump"


def test_a_recording_of_a_control_group_leaves_nothing():
    """Its events belong to the CPUs, as with -a, but no other process's memory is read."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with control_group() as group:
        flags = ("--jit-switches", "-e", "cpu-clock", "-G", group.name, "-F", "300", *HUGE_RING)
        command = (*joining(group), installed("python314"), HERE / "work.py")
        with background(HOTLINE, "record", *flags, *command, **pipes) as recorder:
            pid = int(recorder.stdout.readline())
            wait_until(lambda: open_files(recorder.pid, f"/perf-{pid}.map"))
            recorder.stdin.close()
            assert recorder.wait(60) == 0
    assert files_in_tmp(pid) == []
    assert share_with_callers(folded("perf.data", "--pid", pid), *CALLS) >= 0.9
