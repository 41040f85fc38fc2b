#!/usr/bin/env python3
"""What recording costs a JVM that is warming up, beside Java Flight Recorder.

The program is javac, which compiles generated classes. Only its own CPU time counts, and not the
recorder's. This needs a quiet machine.
"""

import argparse
import contextlib
import math
import statistics
import tempfile
from pathlib import Path

from measure import Command, check, start

BASELINE = "hotline --no-jit"
TIMED = ("bash", "-c", 'TIMEFORMAT="%3U %3S"; { time "$@" >/dev/null 2>&1; } 2>seconds', "bash")

METHOD = """
    Map<String, List<Long>> m{n}(Collection<? extends Number> numbers, C{other} other) {{
        StringBuilder text = new StringBuilder();
        for (Number number : numbers) {{
            try {{
                text.append(switch (number.intValue() % 3) {{
                    case 0 -> "zero" + {n};
                    case 1 -> other.m{n}(List.of(number), null).toString();
                    default -> String.format("%d", number.longValue() * {n});
                }});
            }} catch (IllegalStateException | ArithmeticException failure) {{
                throw new RuntimeException(text.toString(), failure);
            }}
        }}
        return numbers.stream().map(Number::longValue).filter(value -> value > {n})
            .collect(Collectors.groupingBy(value -> text + ":" + value % 7));
    }}
"""


def write_sources(folder: Path, count: int) -> list[str]:
    for i in range(count):
        methods = "".join(METHOD.format(n=n, other=(i + 1) % count) for n in range(10))
        imports = "import java.util.*;\nimport java.util.stream.*;\n"
        (folder / f"C{i}.java").write_text(f"{imports}class C{i} {{{methods}}}\n")
    return [str(folder / f"C{i}.java") for i in range(count)]


def list_commands(hotline: Path, javac: str, sources: list[str]) -> dict[str, Command]:
    program = (*TIMED, javac, "-d", "classes", *sources)
    flight_recorder = "-J-XX:StartFlightRecording=settings=profile,filename=javac.jfr"
    return {
        "alone": program,
        BASELINE: (hotline, "record", "--no-jit", *program),
        "hotline": (hotline, "record", *program),
        "hotline --jit-switches": (hotline, "record", "--jit-switches", *program),
        "Java Flight Recorder": (*program, flight_recorder),
    }


def cpu_seconds(command: Command) -> float:
    check(start(command))
    return sum(map(float, Path("seconds").read_text().split()))


def take_turns(commands: dict[str, Command], runs: int) -> dict[str, list[float]]:
    """Each round starts with another command, so that none always follows the same one."""
    names = list(commands)
    times: dict[str, list[float]] = {name: [] for name in names}
    cpu_seconds(commands["hotline"])  # fills the page cache
    for run in range(runs):
        first = run % len(names)
        for name in names[first:] + names[:first]:
            times[name].append(cpu_seconds(commands[name]))
    return times


def describe_change(times: list[float], baseline: list[float]) -> str:
    """The mean of the rounds' changes, with two standard errors."""
    changes = [time / other - 1 for time, other in zip(times, baseline, strict=True)]
    error = statistics.stdev(changes) / math.sqrt(len(changes))
    return f"{statistics.mean(changes):+.1%} ± {2 * error:.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build")
    parser.add_argument("--javac", default="javac")
    parser.add_argument("--runs", type=int, default=15, help="of each command; at least 2")
    parser.add_argument("--classes", type=int, default=5, help="how many to generate")
    options = parser.parse_args()
    if options.runs < 2:
        parser.error("--runs must be at least 2")
    hotline = options.build.resolve() / "hotline"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        sources = write_sources(Path(folder), options.classes)
        times = take_turns(list_commands(hotline, options.javac, sources), options.runs)
    print(f"{'javac':<24}{'CPU time':>10}{'against alone':>20}{'against --no-jit':>20}")
    for name, seconds in times.items():
        changes = (describe_change(seconds, times[other]) for other in ("alone", BASELINE))
        print(f"{name:<24}{statistics.median(seconds):>8.2f} s", *(f"{c:>19}" for c in changes))


if __name__ == "__main__":
    main()
