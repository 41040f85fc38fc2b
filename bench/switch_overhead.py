#!/usr/bin/env python3
"""What their switches cost .NET, Erlang and Julia: at the start, and in the work that they slow.

Only the program's own CPU time counts, and not the recorder's. This needs a quiet machine, and the
runtimes that tests/runtimes/install.sh installs.
"""

import contextlib
import os
import statistics
import tempfile
from pathlib import Path

from cpu_time import TIMED, create_parser, describe_change, take_turns
from measure import Command, output

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")

CSHARP = "class Hello { static int Main(string[] words) => words.Length; }"
ERLANG = """
-module(calls).
-export([main/0]).
fib(N) when N < 2 -> N;
fib(N) -> fib(N - 1) + fib(N - 2).
main() -> fib(39), halt().
"""
JULIA = "for i in 1:300; f = @eval x -> x * $i + 1; Base.invokelatest(f, i); end"


def prepare_programs(runtimes: Path) -> dict[str, Command]:
    dotnet = runtimes / "dotnet" / "lib" / "dotnet"
    csc = (dotnet / "dotnet", next(dotnet.glob("sdk/*/Roslyn/bincore/csc.dll")))
    library = next(dotnet.glob("shared/Microsoft.NETCore.App/*/System.Private.CoreLib.dll"))
    Path("hello.cs").write_text(CSHARP)
    Path("calls.erl").write_text(ERLANG)
    output(runtimes / "erlang" / "bin" / "erlc", "calls.erl")
    erl = (runtimes / "erlang" / "bin" / "erl", "+S", "1", "-noshell")
    julia = (runtimes / "julia" / "bin" / "julia", "--startup-file=no")
    return {
        ".NET: csc -version": (*csc, "-version"),
        ".NET: csc on one class": (*csc, f"-r:{library}", "hello.cs"),
        "Erlang: start": (*erl, "-s", "erlang", "halt"),
        "Erlang: recursion": (*erl, "-s", "calls", "main"),
        "Julia: start": (*julia, "-e", "1"),
        "Julia: 300 functions": (*julia, "-e", JULIA),
    }


def main() -> None:
    parser = create_parser(__doc__, runs=9)
    parser.add_argument("--runtimes", type=Path, default=CACHE / "hotline" / "runtimes")
    options = parser.parse_args()
    record = (options.build.resolve() / "hotline", "record")
    runtimes = options.runtimes.resolve()
    os.environ["DOTNET_SYSTEM_GLOBALIZATION_INVARIANT"] = "1"
    print(f"{'CPU time':<24}{'--no-jit':>10}{'default':>10}{'change':>20}")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, program in prepare_programs(runtimes).items():
            commands: dict[str, Command] = {
                "off": (*record, "--no-jit", *TIMED, *program),
                "on": (*record, *TIMED, *program),
            }
            off, on = take_turns(commands, options.runs).values()
            medians = "".join(f"{statistics.median(times):>8.2f} s" for times in (off, on))
            print(f"{name:<24}{medians}{describe_change(on, off):>20}", flush=True)


if __name__ == "__main__":
    main()
