"""Finds the part of a job that more cores would not speed up, by profiling it with Hotline."""

import re
import subprocess
from bisect import bisect_left
from collections import defaultdict
from pathlib import Path

from measure import HOTLINE, Command, output

FREQUENCY, RUNS = 5000, 5
# Under these functions a thread works beside others, but no two threads could share its work.
ONE_AT_A_TIME = {"take_finished", "read_ahead"}


def serial_share(command: Command, data: Path) -> float:
    """The share of the samples that are one at a time, or beside which no other thread ran."""
    repeat = f'for run in $(seq {RUNS}); do "$@" >/dev/null 2>&1; done'
    record: Command = [HOTLINE, "record", "-q", "-F", str(FREQUENCY), "-o", data, "--"]
    subprocess.run([*record, "sh", "-c", repeat, "sh", *command], check=True)
    fields = ("--ns", "--inline", "-F", "tid,time,ip,sym", "--comms", HOTLINE.name)
    times: defaultdict[str, list[float]] = defaultdict(list)
    samples = []
    for text in output(HOTLINE, "script", "-i", data, *fields).strip().split("\n\n"):
        thread, time = re.findall(r"(\d+) .*?([\d.]+):", text)[0]
        times[thread].append(float(time))
        samples.append((thread, float(time), not ONE_AT_A_TIME.isdisjoint(text.split())))
    data.unlink()

    def is_alone(thread: str, time: float) -> bool:
        for other, taken in times.items():
            after = bisect_left(taken, time - 1 / FREQUENCY)
            if other != thread and after < len(taken) and taken[after] <= time + 1 / FREQUENCY:
                return False
        return True

    serial = sum(in_turn or is_alone(thread, time) for thread, time, in_turn in samples)
    return serial / len(samples)
