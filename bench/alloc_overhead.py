#!/usr/bin/env python3
"""What `record --alloc` costs programs that allocate much, beside heaptrack.

The times are the program's own wall time, without the recorder's start and end. This needs a quiet
machine.
"""

import contextlib
import statistics
import tempfile
from pathlib import Path

from cpu_time import create_parser, describe_change
from measure import Command, check, output, start

WORKLOADS = Path(__file__).resolve().parent / "workloads"
TIMED = ("bash", "-c", 'TIMEFORMAT=%3R; { time "$@" >/dev/null 2>&1; } 2>seconds', "bash")
PYTHON = """
import json, sys
rows = [{"id": n, "tags": [str(n)] * 4} for n in range(2000)]
for _ in range(int(sys.argv[1])):
    json.loads(json.dumps(rows))
"""


def build_programs(size: int) -> dict[str, Command]:
    output("g++", "-O2", WORKLOADS / "word_index.cc", "-o", "word_index")
    output("javac", "-d", ".", WORKLOADS / "WordIndex.java")
    return {
        "C++": ("./word_index", str(size)),
        "Python on malloc": ("env", "PYTHONMALLOC=malloc", "python3", "-c", PYTHON, str(size)),
        "Java": ("java", "-XX:+UseSerialGC", "WordIndex", str(size)),
    }


def list_commands(hotline: Path, program: Command) -> dict[str, Command]:
    commands: dict[str, Command] = {
        "alone": (*TIMED, *program),
        "record": (hotline, "record", *TIMED, *program),
        "record --alloc": (hotline, "record", "--alloc", *TIMED, *program),
    }
    if program[0] != "java":  # heaptrack sees no Java objects.
        # It follows neither children nor an exec, so its start and end are part of its time.
        variables = program[:2] if program[0] == "env" else ()
        tracked = ("heaptrack", "-o", "heaptrack", *program[len(variables) :])
        commands["heaptrack"] = (*TIMED, *variables, *tracked)
    return commands


def take_turns(commands: dict[str, Command], runs: int, peer_runs: int) -> dict[str, list[float]]:
    names = list(commands)
    times: dict[str, list[float]] = {name: [] for name in names}
    for run in range(runs):
        first = run % len(names)
        for name in names[first:] + names[:first]:
            if name != "heaptrack" or run < peer_runs:
                check(start(commands[name]))
                times[name].append(float(Path("seconds").read_text()))
    return times


def main() -> None:
    parser = create_parser(__doc__, runs=7)
    parser.add_argument("--size", type=int, default=600, help="rounds of each program's work")
    options = parser.parse_args()
    hotline = options.build.resolve() / "hotline"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for title, program in build_programs(options.size).items():
            times = take_turns(list_commands(hotline, program), options.runs, peer_runs=2)
            print(f"{title:<18}{'wall time':>10}{'against alone':>22}{'against record':>22}")
            for name, seconds in times.items():
                others = (times[other][: len(seconds)] for other in ("alone", "record"))
                changes = (f"{describe_change(seconds, other):>21}" for other in others)
                print(f"  {name:<16}{statistics.median(seconds):>8.2f} s", *changes, flush=True)


if __name__ == "__main__":
    main()
