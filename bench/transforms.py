#!/usr/bin/env python3
"""
Measures what the stack transforms add to a report's time: the plain report with each of them,
against the same report with `--frames all`. The times are medians of runs that take turns.

Without recordings, it records Node.js running the TypeScript compiler and CPython compiling its
library, both at 4999 Hz. Those recordings are kept for the next call.
"""

import argparse
import json
import re
from pathlib import Path

from measure import Contender, median_times, output

WORKLOADS = Path(__file__).resolve().parent / "workloads"
PROGRAMS = {"node": "typecheck.js", "/usr/bin/python3": "compile_stdlib.py"}


def record(hotline: Path, folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{Path(program).name}.data" for program in PROGRAMS]
    for path, (program, script) in zip(paths, PROGRAMS.items(), strict=True):
        if not path.exists():
            part = path.with_suffix(".part")
            output(hotline, "record", "-q", "-F", "4999", "-o", part, program, WORKLOADS / script)
            part.rename(path)
    return paths


def print_row(hotline: Path, data: Path, seconds: float) -> None:
    report: list[str | Path] = [hotline, "report", "-i", data]
    event = json.loads(output(*report, "--json", "--frames", "program", "-s", "sym"))["events"][0]
    # The patterns match a function that is in some stacks, so they neither keep nor drop all.
    name = next(row["sym"] for row in event["rows"] if re.fullmatch(r"[\w.]+", row["sym"]))
    variants = [
        ["--frames", "all"],
        ["--frames", "program"],
        *(["--frames", "program", flag, name] for flag in ("--focus", "--ignore", "--hide")),
    ]
    contenders = [Contender(" ".join(flags), [[*report, "--stdio", *flags]]) for flags in variants]
    plain, *others = median_times(contenders, seconds)
    cells = " | ".join(f"{time / plain - 1:+.0%}" for time in others)
    print(f"| {data.name} | {event['samples']} | {plain:.3f} s | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("recordings", type=Path, nargs="*")
    parser.add_argument("--hotline", type=Path, default=Path("build/hotline"))
    parser.add_argument("--folder", type=Path, default=Path("build/transforms"))
    parser.add_argument("--seconds", type=float, default=3, help="for each report (default: 3)")
    options = parser.parse_args()
    print("| Recording | Samples | All frames | Program | With `--focus` | `--ignore` | `--hide` |")
    print("|---|---|---|---|---|---|---|")
    for data in options.recordings or record(options.hotline, options.folder):
        print_row(options.hotline, data, options.seconds)


if __name__ == "__main__":
    main()
