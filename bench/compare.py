"""Runs Hotline beside the floor and the installed peers, and prints ratios and peak memory."""

import argparse
import gzip
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import floor
from measure import (
    FLAT,
    HOTLINE,
    INCLUSIVE,
    ROOT,
    Command,
    Contender,
    median_times,
    output,
    peak_memory,
    wall_time,
)
from scaling import print_distinct, print_growth

INTERPRETER_LOOP = "_PyEval_EvalFrameDefault"


def common_name(symbol: str) -> str:
    """V8's built-ins are in both the executable and the jitdump, under two spellings."""
    return "[unknown]" if symbol.startswith("0x") else symbol.replace("Builtin:", "Builtins_")


@dataclass
class Job:
    title: str
    ours: Command
    peers: list[Contender]


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.injected = folder / "jit" / "injected.data"
        self.converted = folder / "samply.json.gz"

    def data(self, name: str) -> Path:
        return self.folder / name / "perf.data"

    def hotline(self, command: str, name: str, *flags: str) -> Command:
        return [HOTLINE, command, "-i", self.data(name), *flags]

    def samply(self, name: str) -> Contender:
        command: Command = [
            "samply",
            "import",
            "--save-only",
            "-o",
            self.converted,
            self.data(name),
        ]
        return Contender("samply import", [command])

    def forget_injection(self) -> None:
        for path in self.injected.parent.glob("jitted-*.so"):
            path.unlink()
        self.injected.unlink(missing_ok=True)
        shutil.rmtree(self.folder / "cache", ignore_errors=True)

    def perf(self, command: str, name: str, *flags: str, program: str = "perf") -> Contender:
        """perf can name JIT code only after its inject step, so that counts."""
        title = "perf 7" if program == "perf7" else "perf"
        perf: Command = [program, "--buildid-dir", self.folder / "cache"]
        if name != "jit":
            return Contender(title, [[*perf, command, "-i", self.data(name), *flags]])
        inject = [*perf, "inject", "--jit", "-i", self.data(name), "-o", self.injected]
        steps: list[Command] = [inject, [*perf, command, "-i", self.injected, *flags]]
        return Contender(title, steps, self.forget_injection)

    def against_all(self, title: str, name: str, flags: list[str]) -> Job:
        peers = [self.samply(name), self.perf("report", name, *flags)]
        return Job(f"{name}: {title}", self.hotline("report", name, *flags), peers)

    def against(self, program: str, title: str, command: str, name: str, *flags: str) -> Job:
        peer = self.perf(command, name, *flags, program=program)
        return Job(f"{name}: {title}", self.hotline(command, name, *flags), [peer])

    def jobs(self) -> list[Job]:
        scratch = self.folder / "true.data"
        record: Command = ["perf", "record", "-N", "-B", "--no-bpf-event", "-o", scratch, "true"]
        default = self.hotline("report", "jit", "--stdio")
        return [
            self.against_all("flat report", "jit", FLAT),
            Job("jit: default report", default, [self.samply("jit")]),
            self.against("perf", "inclusive report", "report", "jit", *INCLUSIVE),
            self.against("perf", "script --no-inline", "script", "jit", "--no-inline"),
            self.against_all("inclusive report", "dwarf", INCLUSIVE),
            self.against("perf7", "script, inline frames", "script", "dwarf", "--inline"),
            self.against("perf7", "report -s type", "report", "types", "--stdio", "-s", "type"),
            self.against("perf7", "annotate", "annotate", "types", "--stdio", INTERPRETER_LOOP),
            Job(
                "record true",
                [HOTLINE, "record", "-o", scratch, "true"],
                [Contender("perf", [record])],
            ),
            Job(
                "stat true",
                [HOTLINE, "stat", "true"],
                [Contender("perf", [["perf", "stat", "true"]])],
            ),
        ]

    def our_functions(self, name: str) -> Counter[str]:
        report = json.loads(output(*self.hotline("report", name, "--json", "-s", "rawsym")))
        functions: Counter[str] = Counter()
        for row in report["events"][0]["rows"]:
            functions[common_name(row["rawsym"])] += row["samples"]
        return functions

    def perf_functions(self, name: str) -> Counter[str]:
        perf = self.perf("report", name, *FLAT, "-n", "-s", "sym", "--no-demangle")
        wall_time(Contender("perf", perf.commands[:-1], perf.prepare))
        functions: Counter[str] = Counter()
        for count, symbol in re.findall(
            r"(?m)^ +[\d.]+% +(\d+) +\[.\] (.*?)(?: +- +- *)?$", output(*perf.commands[-1])
        ):
            functions[common_name(symbol.strip())] += int(count)
        return functions

    def samply_count(self, name: str) -> int:
        wall_time(self.samply(name))
        with gzip.open(self.converted) as file:
            return sum(int(thread["samples"]["length"]) for thread in json.load(file)["threads"])

    def disagreements(self, name: str) -> list[str]:
        ours, theirs = self.our_functions(name), self.perf_functions(name)
        counts = {"hotline": ours.total(), "perf": theirs.total()}
        if shutil.which("samply"):
            counts["samply"] = self.samply_count(name)
        print(f"{name}: samples by " + ", ".join(f"{tool} {n}" for tool, n in counts.items()))
        # samply may drop a stray sample.
        agree = ours.total() == theirs.total() and max(counts.values()) - min(counts.values()) <= 2
        faults = [] if agree else [f"{name}: the sample counts differ"]
        for function, count in theirs.most_common(10):
            if function != "[unknown]" and abs(ours[function] - count) > 0.02 * count:
                faults.append(f"{name}: {function} has {ours[function]} samples, by perf {count}")
        return faults


def run_job(job: Job, seconds: float) -> None:
    peers = [peer for peer in job.peers if shutil.which(peer.commands[0][0])]
    contenders = [Contender("hotline", [job.ours]), *peers]
    # This also warms the page cache.
    memory = [peak_memory(contender) / 2**20 for contender in contenders]
    times = median_times(contenders, seconds)
    ours = f"| {job.title} | {times[0]:.3f} s | {memory[0]:.0f} MB"
    if not peers:
        print(f"{ours} | not installed | | | |")
    for peer, taken, used in zip(peers, times[1:], memory[1:], strict=True):
        print(f"{ours} | {peer.name} | {taken:.3f} s | {used:.0f} MB | {taken / times[0]:.1f} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=Path, default=ROOT / "build" / "bench")
    parser.add_argument("--peers", type=Path, default=ROOT / "build" / "peers")
    parser.add_argument("--seconds", type=float, default=4, help="for each tool on each job")
    parser.add_argument(
        "--only", default="", help="jobs whose title holds this; or agreement, or scaling"
    )
    parser.add_argument("--floor", action="store_true", help="only the jobs against the floor")
    arguments = parser.parse_args()
    os.environ["PATH"] += f":{arguments.peers.resolve() / 'bin'}"
    os.environ.pop("DEBUGINFOD_URLS", None)

    bench = Bench(arguments.inputs.resolve())
    # Like the peers, Hotline gets no help from what perf has kept in the user's home.
    os.environ["PERF_BUILDID_DIR"] = str(bench.folder / "no-cache")
    if not bench.data("own").exists():
        subprocess.run([ROOT / "bench" / "make_inputs.sh", bench.folder], check=True)
    chosen = [job for job in floor.JOBS if arguments.only in str(job)]
    floor.print_floors(chosen, bench.folder, arguments.seconds)
    if arguments.floor:
        return 0
    faults = (
        []
        if arguments.only not in "agreement"
        else bench.disagreements("jit") + bench.disagreements("dwarf")
    )

    print("\n| Job | Hotline | Memory | Peer | Peer's time | Peer's memory | Times as fast |")
    print("|---|---|---|---|---|---|---|", flush=True)
    for job in bench.jobs():
        if arguments.only in job.title:
            run_job(job, arguments.seconds)
            sys.stdout.flush()
    bench.forget_injection()
    if arguments.only in ("", "scaling"):
        growing: dict[str, Command] = {
            "jit: flat report": [HOTLINE, "report", *FLAT],
            "jit: default report": [HOTLINE, "report", "--stdio"],
            "jit: script --no-inline": [HOTLINE, "script", "--no-inline"],
        }
        print_growth(bench.data("jit"), growing, arguments.seconds)
        distinct: dict[str, Command] = {"plain report": [HOTLINE, "report", "--stdio"]}
        for form in ("html", "pprof", "firefox"):
            distinct[f"export to {form}"] = [HOTLINE, "export", "-f", form, "-o", "-"]
        print_distinct(bench.data("jit"), distinct)
    print("\n".join(faults), file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
