#!/usr/bin/env python3
"""What a sample costs a call-heavy Python program, and how exact it is, beside py-spy.

It needs a quiet machine, and takes about ten minutes, most of them under py-spy.

One process does a fixed amount of work again and again and times itself, in turn alone and with a
profiler attached. A slowdown of a few percent drowns in noise, so it is also derived from the cost
of a sample at a high rate.
"""

import argparse
import contextlib
import os
import runpy
import signal
import statistics
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from measure import check, output

ROOT = Path(__file__).resolve().parents[1]
CALLS = ROOT / "tests" / "python" / "calls.py"
RUNTIMES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hotline" / "runtimes"
HIGH_RATE = 4000
LOW_RATES = (999, 99)
BATCH_SECONDS = 0.2

# For each line of input, which is a number of rounds, it prints the seconds that they took.
WORKER = """
import runpy, sys, time
work = runpy.run_path(sys.argv[1])["build"](int(sys.argv[2]))
for line in sys.stdin:
    started = time.perf_counter()
    for _ in range(int(line)):
        work(1000)
    print(time.perf_counter() - started, flush=True)
"""

Stacks = Counter[tuple[str, ...]]


@contextlib.contextmanager
def piped(*command: object) -> Iterator["subprocess.Popen[bytes]"]:
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def time_rounds(worker: "subprocess.Popen[bytes]", rounds: int) -> float:
    assert worker.stdin and worker.stdout
    worker.stdin.write(b"%d\n" % rounds)
    worker.stdin.flush()
    return float(worker.stdout.readline())


def parse_folded(text: str) -> Stacks:
    """py-spy writes a frame as "name (file:line)"."""
    stacks: Stacks = Counter()
    for line in text.splitlines():
        stack, count = line.rsplit(" ", 1)
        stacks[tuple(frame.split(" (")[0] for frame in stack.split(";"))] += int(count)
    return stacks


@dataclass
class Tool:
    name: str
    program: Path
    flags: tuple[str, ...] = ()

    def profile(
        self, worker: "subprocess.Popen[bytes]", rate: int, rounds: int
    ) -> tuple[float, Stacks]:
        """The time of the rounds, and their stacks. Each tool prints a line when it has begun."""
        is_py_spy = self.program.name == "py-spy"
        command = [self.program, "record", *self.flags, "-p", worker.pid, "-o", "profile"]
        if is_py_spy:
            command += ["--format", "raw", "--rate", rate]
        else:
            command += ["-q", "-F", rate, "sh", "-c", "echo; read -r line || true"]
        with piped(*command) as profiler:
            assert profiler.stdin and profiler.stdout
            profiler.stdout.readline()
            seconds = time_rounds(worker, rounds)
            profiler.stdin.close()
            if is_py_spy:
                profiler.send_signal(signal.SIGINT)
            profiler.stdout.read()
            check(profiler)
        if is_py_spy:
            return seconds, parse_folded(Path("profile").read_text())
        return seconds, parse_folded(
            output(self.program, "export", "-f", "folded", "-i", "profile")
        )


@dataclass
class Result:
    """Of one tool at one rate. The lists have an entry for each turn."""

    slowdowns: list[float] = field(default_factory=list)
    sample_costs: list[float] = field(default_factory=list)
    stacks: Stacks = field(default_factory=Counter)


def measure(
    tools: list[Tool], python: Path, frames: int, turns: int
) -> dict[tuple[str, int], Result]:
    results = {(tool.name, rate): Result() for tool in tools for rate in (HIGH_RATE, *LOW_RATES)}
    with piped(python, "-c", WORKER, CALLS, frames) as worker:
        rounds = round(BATCH_SECONDS * 100 / min(time_rounds(worker, 100) for _ in range(3)))
        for _ in range(turns):
            before = time_rounds(worker, rounds)
            for rate in (HIGH_RATE, *LOW_RATES):
                for tool in tools:
                    seconds, stacks = tool.profile(worker, rate, rounds)
                    after = time_rounds(worker, rounds)
                    alone, before = (before + after) / 2, after
                    result = results[tool.name, rate]
                    result.slowdowns.append(seconds / alone - 1)
                    result.sample_costs.append((seconds - alone) / max(stacks.total(), 1))
                    result.stacks += stacks
    return results


def print_table(tools: list[Tool], results: dict[tuple[str, int], Result], frames: int) -> None:
    calls = runpy.run_path(str(CALLS))
    print(f"\n{frames} frames\n")
    columns = ["Tool", f"A sample at {HIGH_RATE} Hz"]
    columns += [f"{rate} Hz: derived (timed)" for rate in LOW_RATES]
    columns += [f"Impossible stacks at {LOW_RATES[0]} Hz", "Unread"]
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    for tool in tools:
        cost = statistics.median(results[tool.name, HIGH_RATE].sample_costs)
        cells = [tool.name, f"{cost * 1e6:.1f} µs"]
        for rate in LOW_RATES:
            timed = statistics.median(results[tool.name, rate].slowdowns)
            cells.append(f"{cost * rate:+.2%} ({timed:+.1%})")
        stacks = results[tool.name, LOW_RATES[0]].stacks
        own = {stack: count for stack, count in stacks.items() if calls["own_frames"](stack)}
        wrong = sum(n for stack, n in own.items() if not calls["is_possible"](stack, frames))
        unread = sum(count for stack, count in stacks.items() if "[unread]" in stack)
        cells += [f"{wrong} of {sum(own.values())}" if own else "", str(unread) if own else ""]
        print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hotline", type=Path, default=ROOT / "build" / "hotline")
    parser.add_argument("--python", type=Path, default=Path("/usr/bin/python3"))
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--no-py-spy", action="store_true", help="measure only Hotline")
    options = parser.parse_args()
    subprocess.run([ROOT / "tests" / "runtimes" / "install.sh", "py-spy"], check=True)

    hotline, python = options.hotline.absolute(), options.python.absolute()
    py_spy = RUNTIMES / "py-spy" / "bin" / "py-spy"
    tools = [
        Tool("Hotline", hotline),
        Tool("Hotline, native frames only", hotline, ("--no-jit",)),
        Tool("py-spy", py_spy),
        Tool("py-spy --nonblocking", py_spy, ("--nonblocking",)),
    ]
    if options.no_py_spy:
        tools = [tool for tool in tools if tool.program == hotline]
    print(output(python, "--version").strip() + ", " + output(py_spy, "--version").strip())
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for frames in (20, 200):
            print_table(tools, measure(tools, python, frames, options.turns), frames)


if __name__ == "__main__":
    main()
