"""Times Hotline's jobs as multiples of the floor, the cost of reading the file (see floor.c)."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from measure import FLAT, HOTLINE, INCLUSIVE, Command, Contender, median_times
from serial import serial_share


@dataclass
class FloorJob:
    input: str
    title: str
    arguments: list[str]

    def command(self, inputs: Path) -> Command:
        verb, *flags = self.arguments
        return [HOTLINE, verb, "-i", inputs / self.input / "perf.data", *flags]

    def __str__(self) -> str:
        return f"{self.input}: {self.title}"


JOBS = [
    FloorJob("jit", "flat report", ["report", *FLAT]),
    FloorJob("jit", "inclusive report", ["report", *INCLUSIVE]),
    FloorJob("jit", "plain report", ["report", "--stdio"]),
    *(
        FloorJob("jit", f"export to {form}", ["export", "-f", form, "-o", "-"])
        for form in ("html", "pprof", "firefox")
    ),
    FloorJob("own", "flat report", ["report", *FLAT]),
    FloorJob("own", "plain report", ["report", "--stdio"]),
    FloorJob("dwarf", "inclusive report", ["report", *INCLUSIVE]),
]


def print_floors(jobs: list[FloorJob], inputs: Path, seconds: float) -> None:
    if not jobs:
        return
    floor = inputs / "floor"
    subprocess.run(["cc", "-O2", "-o", floor, Path(__file__).with_suffix(".c")], check=True)
    print("\n| Job | Hotline | Floor | Times the floor | Serial part | With perf's cache |")
    print("|---|---|---|---|---|---|", flush=True)
    for job in jobs:
        command = job.command(inputs)
        # Without perf's copy of the kernel's symbols, they are read from /proc/kallsyms.
        cached = {**os.environ, "PERF_BUILDID_DIR": str(inputs / "perf-cache")}
        contenders = [
            Contender("hotline", [command]),
            Contender("floor", [[floor, inputs / job.input / "perf.data"]]),
            Contender("hotline", [command], environment=cached),
        ]
        ours, least, helped = median_times(contenders, seconds)
        serial = serial_share(command, inputs / "serial.data")
        times = f"{ours * 1e3:.0f} ms | {least * 1e3:.1f} ms | {ours / least:.1f}"
        print(f"| {job} | {times} | {serial:.0%} | {helped / least:.1f} |", flush=True)
