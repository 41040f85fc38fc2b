#!/usr/bin/env python3
"""What recording costs, and what it stands. It needs a quiet machine, gcc, perf and node."""

import argparse
import itertools
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import (
    Contender,
    anonymous_bytes,
    check,
    cpu_seconds_of_children,
    median_times,
    output,
    start,
)

ROOT = Path(__file__).resolve().parents[1]

# A fixed amount of work that times itself, so that no tool's start and end are counted. It is
# short, so that a turn of all three ends before the machine's speed has drifted.
TIMED_PYTHON = """
import json, time
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
def work():
    fib(25)
    json.loads(json.dumps([{"key": str(i)} for i in range(3000)]))
work()
started = time.perf_counter()
for _ in range(20):
    work()
print(time.perf_counter() - started)
"""

BUSY_NODE = """
const fib = (n) => (n < 2 ? n : fib(n - 1) + fib(n - 2));
while (process.cpuUsage().user < process.argv[1] * 1e6) {
  fib(27);
  JSON.parse(JSON.stringify(Array.from({ length: 20000 }, (_, i) => ({ key: `k${i}` }))));
}
"""

# Mostly idle: every two seconds, 40 short processes and a Node.js.
NEW_PROCESSES = 'while ((SECONDS < $1)); do "$0" forks 2 40; node -e 0; sleep 2; done'

# Mostly idle: each second, 20 new functions that run long enough to be optimised.
NEW_FUNCTIONS = """
let n = 0;
const run = () => Function(`let s = ${n++}; for (let i = 0; i < 1e5; i++) s = (s + i) | 0;`)();
setInterval(run, 50).unref();
setTimeout(() => {}, process.argv[1] * 1000);
"""


@dataclass
class Setup:
    hotline: Path
    workload: Path
    seconds: int
    minutes: float
    slowdown_seconds: float


def record(setup: Setup, *arguments: str | int | Path) -> str:
    """The closing line, and the recorder's CPU time as a share of the program's."""
    command = [str(word) for word in (setup.hotline, "record", *arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        assert process.stderr
        messages = process.stderr.read().decode(errors="replace")
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        # Until it is reaped, this clock has the time of its threads without that of its children.
        own = time.clock_gettime(~process.pid << 3 | 2)
        before = cpu_seconds_of_children()
        check(process)
    both = cpu_seconds_of_children() - before
    closing = re.findall(r"hotline: (\d+ samples.*);", messages)[-1]
    return f"{closing}; recorder {own * 1000:.0f} ms, {own / (both - own):.2%} of the program"


def whole_share(setup: Setup, function: str) -> str:
    lines = output(setup.hotline, "export", "-f", "folded").splitlines()
    stacks = [line.rsplit(" ", 1) for line in lines if function in re.split("[; ]", line)]
    whole = sum(int(count) for stack, count in stacks if not re.search(r"\[cut]|\[unknown]", stack))
    return f"{whole / sum(int(count) for _, count in stacks):.2%} of {function} whole and named"


def own_cpu(setup: Setup) -> None:
    for name, mode in (("shallow stack", "spin"), ("24 KB of stack", "tangle")):
        print(f"CPU, C, {name}:", record(setup, setup.workload, mode, setup.seconds * 1000))
    print("CPU, Node.js:", record(setup, "node", "-e", BUSY_NODE, setup.seconds))


def median_change(times: list[float], others: list[float]) -> str:
    """Of the pairs, with the 95% interval that the ranks alone give."""
    changes = sorted(ours / other - 1 for ours, other in zip(times, others, strict=True))
    outside = max(0, int(len(changes) / 2 - 0.98 * len(changes) ** 0.5) - 1)
    low, high = changes[outside], changes[-1 - outside]
    return f"{statistics.median(changes):+.2%} ({low:+.2%} to {high:+.2%})"


def slowdown(setup: Setup) -> None:
    """Each turn has one run of each, and the turns go through every order."""
    perf = "perf record -o perf.data -q -N -B --no-bpf-event -F 999 --call-graph dwarf,32768 --"
    prefixes: dict[str, list[str]] = {
        "alone": [],
        "hotline": [str(setup.hotline), "record", "-q", "--no-jit", "--"],
        "perf": perf.split(),
    }
    program = ("env", "PYTHONHASHSEED=0", sys.executable, "-S", "-c", TIMED_PYTHON)
    times: dict[str, list[float]] = {name: [] for name in prefixes}
    end = time.monotonic() + setup.slowdown_seconds
    for order in itertools.cycle(itertools.permutations(prefixes)):
        for name in order:
            times[name].append(float(output(*prefixes[name], *program)))
            Path("perf.data").unlink(missing_ok=True)  # before it is written back, in another's run
        if time.monotonic() > end:
            break
    alone = times["alone"]
    print(f"Slowdown: {len(alone)} turns of {statistics.median(alone) * 1000:.0f} ms; median (95%)")
    for name, other in (("hotline", "alone"), ("perf", "alone"), ("hotline", "perf")):
        print(f"  {name} against {other}: {median_change(times[name], times[other])}")


def start_up(setup: Setup) -> None:
    contenders = [
        Contender("hotline", [[setup.hotline, "record", "true"]]),
        Contender("perf", [["perf", "record", "-N", "-B", "--no-bpf-event", "true"]]),
    ]
    ours, theirs = median_times(contenders, 5)
    print(f"record true: {ours * 1000:.1f} ms, perf {theirs * 1000:.1f} ms, {theirs / ours:.1f}x")


def fast_sampling(setup: Setup) -> None:
    cores = len(os.sched_getaffinity(0))
    line = record(setup, "-F", 10000, setup.workload, "threads", setup.seconds * 1000, cores)
    print(f"10 kHz on {cores} busy cores:", line)


def threads(setup: Setup) -> None:
    line = record(setup, setup.workload, "threads", 5, 2000)
    print(f"2,000 threads: {line}; {whole_share(setup, 'spin')}")


def processes(setup: Setup) -> None:
    line = record(setup, "sh", "-c", 'seq 5000 | xargs -P 4 -I N "$0" spin 3', setup.workload)
    print(f"5,000 processes: {line}; {whole_share(setup, 'spin')}")


def memory(setup: Setup) -> None:
    """All at once, since none's memory depends on another."""
    seconds = setup.minutes * 60
    commands: dict[str, list[str | Path]] = {
        "steady": [setup.workload, "tangle", f"{seconds * 1000:.0f}"],
        "new processes": ["bash", "-c", NEW_PROCESSES, setup.workload, f"{seconds:.0f}"],
        "new functions": ["node", "-e", NEW_FUNCTIONS, str(seconds)],
    }
    recorders = {
        name: start([setup.hotline, "record", "-o", f"{name}.data", *command])
        for name, command in commands.items()
    }
    sizes: dict[str, list[str]] = {name: [] for name in recorders}
    for _ in range(10):
        time.sleep(seconds / 10.1)
        for name, recorder in recorders.items():
            sizes[name].append(f"{anonymous_bytes(recorder.pid) / 1e6:.1f}")
    for name, recorder in recorders.items():
        check(recorder)
        print(f"Memory, {name}, at each tenth of {setup.minutes:g} min:", *sizes[name], "MB")


JOBS: dict[str, Callable[[Setup], None]] = {
    job.__name__: job
    for job in (own_cpu, slowdown, start_up, fast_sampling, threads, processes, memory)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"some of {', '.join(JOBS)} (default: all)")
    parser.add_argument("--hotline", type=Path, default=ROOT / "build" / "hotline")
    parser.add_argument("--seconds", type=int, default=10, help="of each steady workload")
    parser.add_argument("--minutes", type=float, default=10, help="of the memory run")
    parser.add_argument("--slowdown-seconds", type=float, default=220, help="for all its turns")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"no such job: {', '.join(sorted(unknown))}")
    hotline = options.hotline.resolve()
    with tempfile.TemporaryDirectory(prefix="hotline-bench-") as folder:
        os.chdir(folder)
        workload = Path(folder) / "workload"
        source = ROOT / "tests" / "record" / "workload.c"
        output("gcc", "-O2", "-fomit-frame-pointer", "-pthread", source, "-o", workload)
        setup = Setup(hotline, workload, options.seconds, options.minutes, options.slowdown_seconds)
        for name in options.jobs or JOBS:
            JOBS[name](setup)


if __name__ == "__main__":
    main()
