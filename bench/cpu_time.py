"""Compares the CPU time of a program under several tools, without that of the tools."""

import argparse
import math
import statistics
from pathlib import Path

from measure import Command, check, start

BASELINE = "hotline --no-jit"
# These words go before the program, and write its user and system time to the file "seconds".
TIMED = ("bash", "-c", 'TIMEFORMAT="%3U %3S"; { time "$@" >/dev/null 2>&1; } 2>seconds', "bash")


def create_parser(description: str | None, runs: int) -> argparse.ArgumentParser:
    """With the options that every such comparison has. A standard error takes two runs."""

    def run_count(text: str) -> int:
        if int(text) < 2:
            raise argparse.ArgumentTypeError("must be at least 2")
        return int(text)

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build")
    parser.add_argument("--runs", type=run_count, default=runs, help="of each command; at least 2")
    return parser


def cpu_seconds(command: Command) -> float:
    check(start(command))
    return sum(map(float, Path("seconds").read_text().split()))


def take_turns(commands: dict[str, Command], runs: int) -> dict[str, list[float]]:
    """Each round starts with another command, so that none always follows the same one."""
    names = list(commands)
    times: dict[str, list[float]] = {name: [] for name in names}
    cpu_seconds(commands[names[0]])  # fills the page cache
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


def print_table(title: str, times: dict[str, list[float]]) -> None:
    print(f"{title:<24}{'CPU time':>10}{'against alone':>20}{'against --no-jit':>20}")
    for name, seconds in times.items():
        changes = (describe_change(seconds, times[other]) for other in ("alone", BASELINE))
        print(f"{name:<24}{statistics.median(seconds):>8.3f} s", *(f"{c:>19}" for c in changes))
