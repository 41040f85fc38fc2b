#!/usr/bin/env python3
"""What `record --off-cpu` costs programs with many switches or many idle threads.

The times are the program's own wall time for a fixed amount of work. Python is also measured under
`py-spy --idle`, at the same rate. This needs a quiet machine.
"""

import contextlib
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from cpu_time import create_parser, describe_change
from measure import Command, output

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PY_SPY = CACHE / "hotline" / "runtimes" / "py-spy" / "bin" / "py-spy"
PYTHON = """
import sys, threading, time
for _ in range(int(sys.argv[1])):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
start = time.monotonic()
for _ in range(int(sys.argv[2])):
    sum(range(1000))
print("seconds", time.monotonic() - start, 0)
"""


def run(command: Command) -> tuple[float, float]:
    """The seconds and the number of switches that the program reports."""
    text = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    _, seconds, switches = next(line for line in text.splitlines() if "seconds" in line).split()
    return float(seconds), float(switches)


def compare(title: str, commands: dict[str, Command], runs: int) -> None:
    names = list(commands)
    results: dict[str, list[tuple[float, float]]] = {name: [] for name in names}
    for turn in range(runs):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            results[name].append(run(commands[name]))
    alone = [seconds for seconds, _ in results["alone"]]
    rate = statistics.median(switches / seconds for seconds, switches in results["alone"])
    print(f"{title}, {rate:,.0f} switches a second" if rate > 1000 else title)
    for name in names:
        times = [seconds for seconds, _ in results[name]]
        change = describe_change(times, alone)
        print(f"  {name:<20}{statistics.median(times):>6.2f} s{change:>20}", flush=True)


def main() -> None:
    parser = create_parser(__doc__, runs=10)
    options = parser.parse_args()
    hotline = options.build.resolve() / "hotline"
    subprocess.run([ROOT / "tests" / "runtimes" / "install.sh", "py-spy"], check=True)

    def with_hotline(*program: str) -> dict[str, Command]:
        return {
            "alone": program,
            "record": (hotline, "record", *program),
            "record --off-cpu": (hotline, "record", "--off-cpu", *program),
        }

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        output("gcc", "-O2", "-pthread", ROOT / "bench" / "workloads" / "relay.c", "-o", "relay")
        compare("Two threads that take turns", with_hotline("./relay", "0", "2"), options.runs)
        compare("2,000 idle threads", with_hotline("./relay", "2000", "1"), options.runs)
        python = ("/usr/bin/python3", "-c", PYTHON, "200", "100000")
        spy = (PY_SPY, "record", "--idle", "--rate", "999", "-f", "raw", "-o", "spy.txt")
        commands = with_hotline(*python)
        commands["py-spy, nonblocking"] = (*spy, "--nonblocking", "--", *python)
        commands["py-spy, at 20 Hz"] = (*spy[:4], "20", *spy[5:], "--", *python)
        compare("Python with 200 idle threads", commands, options.runs)


if __name__ == "__main__":
    main()
