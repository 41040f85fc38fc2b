#!/usr/bin/env python3
"""What recording costs, and what it stands. Run it on a quiet machine; it needs gcc and perf."""

import argparse
import os
import re
import shutil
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

# A fixed amount of work that times itself, so that no tool's start and end are counted.
TIMED_PYTHON = """
import json, time
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
started = time.perf_counter()
for _ in range(12):
    fib(28)
    json.loads(json.dumps([{"key": str(i)} for i in range(30000)]))
print(time.perf_counter() - started)
"""

BUSY_NODE = """
const fib = (n) => (n < 2 ? n : fib(n - 1) + fib(n - 2));
while (process.cpuUsage().user < process.argv[1] * 1e6) {
  fib(27);
  JSON.parse(JSON.stringify(Array.from({ length: 20000 }, (_, i) => ({ key: `k${i}` }))));
}
"""


@dataclass
class Setup:
    hotline: Path
    workload: Path
    seconds: int
    minutes: float
    runs: int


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
    if shutil.which("node"):
        print("CPU, Node.js:", record(setup, "node", "-e", BUSY_NODE, setup.seconds))


def slowdown(setup: Setup) -> None:
    perf = "perf record -o peer.data -q -N -B --no-bpf-event -F 999 --call-graph dwarf,32768 --"
    prefixes: dict[str, list[str]] = {
        "alone": [],
        "hotline": [str(setup.hotline), "record", "-q", "--no-jit", "--"],
        "perf dwarf,32768": perf.split(),
    }
    times: dict[str, list[float]] = {name: [] for name in prefixes}
    for _ in range(setup.runs):
        for name, prefix in prefixes.items():
            times[name].append(float(output(*prefix, sys.executable, "-c", TIMED_PYTHON)))
    alone = times.pop("alone")
    for name, taken in times.items():
        changes = [under / bare - 1 for under, bare in zip(taken, alone, strict=True)]
        low, median, high = statistics.quantiles(changes, n=4)
        print(f"Slowdown, {name}: {median:+.1%} (quartiles {low:+.1%} and {high:+.1%})")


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
    seconds = setup.minutes * 60
    process = start([setup.hotline, "record", setup.workload, "tangle", f"{seconds * 1000:.0f}"])
    sizes = []
    for _ in range(9):
        time.sleep(seconds / 10)
        sizes.append(f"{anonymous_bytes(process.pid) / 1e6:.1f}")
    check(process)
    print(f"Memory at each tenth of {setup.minutes:g} minutes:", ", ".join(sizes), "MB")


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
    parser.add_argument("--runs", type=int, default=30, help="of each tool, for the slowdown")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"no such job: {', '.join(sorted(unknown))}")
    hotline = options.hotline.resolve()
    with tempfile.TemporaryDirectory(prefix="hotline-bench-") as folder:
        os.chdir(folder)
        workload = Path(folder) / "workload"
        source = ROOT / "tests" / "record" / "workload.c"
        output("gcc", "-O2", "-fomit-frame-pointer", "-pthread", source, "-o", workload)
        setup = Setup(hotline, workload, options.seconds, options.minutes, options.runs)
        for name in options.jobs or JOBS:
            JOBS[name](setup)


if __name__ == "__main__":
    main()
