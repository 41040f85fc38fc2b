#!/usr/bin/env python3
"""
Measures `diff --fail-above 10` as a gate: how often it fails identical runs of a service, and how
often it catches a function with a fifth of the run that is made 30% slower.

Every comparison has one recording a side, but to save time a recording serves in several pairs.
For 20 pairs of each kind, a service is recorded 11 times as it is and 10 times with the slower
function, in turns. Each usual run is compared with the next one in both directions, since the gate
fails only for what got slower. Each slower run is compared with the usual runs on both sides of it.
"All pairs" compares every recording with every other, whenever it was made.

Recordings that are already in the folder are kept, so a second call judges them again in seconds.
"""

import argparse
import http.client
import itertools
import json
import random
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path

from measure import output

SHOP = Path(__file__).resolve().parent / "workloads" / "shop"
SHARE, SLOWDOWN, LIMIT = 0.2, 1.3, 10
WORDS = ["red", "blue", "small", "large", "oak", "chair", "table", "lamp", "nuts&bolts", "<new>"]


@dataclass
class Work:
    requests: int
    rounds: int  # of the function's loop, in each request


@dataclass
class Service:
    name: str
    command: list[str]
    function: str
    guess: Work  # for ten seconds


def make_orders() -> list[str]:
    """The JSON of the items of some orders, the same in every run."""
    choose = random.Random(1)

    def item() -> dict[str, str | int]:
        return {
            "sku": f"{''.join(choose.choices('ABC', k=3))}-{choose.randrange(10**5)}",
            "title": " ".join(choose.choices(WORDS, k=choose.randint(2, 6))),
            "cents": choose.randrange(10**4),
            "count": choose.randint(1, 9),
        }

    return [json.dumps([item() for _ in range(choose.randint(50, 350))]) for _ in range(50)]


def record(hotline: Path, service: Service, work: Work, data: Path) -> None:
    """Only the service is recorded, from its start. The client runs in this process."""
    unfinished = data.with_suffix(".part")
    command = [str(hotline), "record", "-q", "-o", str(unfinished), "--", *service.command]
    orders = make_orders()
    with subprocess.Popen([*command, str(work.rounds)], stdout=subprocess.PIPE) as recorder:
        assert recorder.stdout
        try:
            client = http.client.HTTPConnection("127.0.0.1", int(recorder.stdout.readline()), 60)
            for number, items in zip(range(work.requests), itertools.cycle(orders)):
                client.request("POST", "/order", f'{{"id": {number}, "items": {items}}}'.encode())
                client.getresponse().read()
            client.request("POST", "/quit", b"")
            recorder.wait(60)
        finally:
            recorder.terminate()
    unfinished.rename(data)


def measure(hotline: Path, service: Service, data: Path) -> tuple[float, float]:
    """The seconds of CPU time of a recording, and the function's share of them."""
    flags = ("--json", "--frames", "program", "-s", "sym")
    event = json.loads(output(hotline, "report", "-i", data, *flags))["events"][0]
    own = sum(row["period"] for row in event["rows"] if row["sym"] == service.function)
    if not own:
        raise SystemExit(f"{data} has no samples in {service.function}")
    return event["period"] / 1e9, own / event["period"]


def calibrate(hotline: Path, service: Service, data: Path, seconds: float) -> Work:
    """Finds the work that takes `seconds`, with a fifth in the function. The last try stays."""
    saved = data.with_name("work.json")
    if saved.exists():
        return Work(**json.loads(saved.read_text()))
    work = Work(round(service.guess.requests * seconds / 10), service.guess.rounds)
    for tries_left in reversed(range(5)):
        record(hotline, service, work, data)
        taken, share = measure(hotline, service, data)
        if not tries_left or (abs(taken / seconds - 1) < 0.1 and abs(share / SHARE - 1) < 0.1):
            break
        more = (1 - SHARE) * seconds / ((1 - share) * taken)
        rounds = work.rounds * SHARE * seconds / (share * taken * more)
        work = Work(requests=round(work.requests * more), rounds=round(rounds))
    saved.write_text(json.dumps(asdict(work)))
    return work


def slower_functions(hotline: Path, before: Path, after: Path) -> list[str]:
    """The functions for which the gate fails."""
    command = [str(hotline), "diff", "--json", f"--fail-above={LIMIT}", str(before), str(after)]
    result = subprocess.run(command, capture_output=True, check=False)
    names = [
        row["sym"]
        for row in json.loads(result.stdout)["rows"]
        if row["verdict"] == "slower" and (row["change_percent"] or float("inf")) > LIMIT
    ]
    assert result.returncode == bool(names), result.stderr
    return names


def judge(hotline: Path, service: Service, usual: list[Path], slower: list[Path]) -> None:
    seconds, shares = zip(*(measure(hotline, service, data) for data in usual), strict=True)
    print(
        f"{service.name}: {min(seconds):.1f} to {max(seconds):.1f} s of CPU, "
        f"{min(shares):.0%} to {max(shares):.0%} in {service.function}"
    )
    same = {pair: slower_functions(hotline, *pair) for pair in itertools.permutations(usual, 2)}
    caught = {
        pair: service.function in slower_functions(hotline, *pair)
        for pair in itertools.product(usual, slower)
    }
    neighbours = [*itertools.pairwise(usual), *itertools.pairwise(reversed(usual))]
    print(
        f"  identical runs that fail: {sum(bool(same[pair]) for pair in neighbours)} of "
        f"{len(neighbours)} (all pairs: {sum(map(bool, same.values()))} of {len(same)})"
    )
    neighbours = [*zip(usual[:-1], slower, strict=True), *zip(usual[1:], slower, strict=True)]
    print(
        f"  slower runs that are caught: {sum(caught[pair] for pair in neighbours)} of "
        f"{len(neighbours)} (all pairs: {sum(caught.values())} of {len(caught)})"
    )
    for name in sorted({name for names in same.values() for name in names}):
        print(f"  wrongly slower: {name}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--hotline", type=Path, default=Path("build/hotline"))
    parser.add_argument("--folder", type=Path, default=Path("build/gate"), help="for recordings")
    parser.add_argument("--pairs", type=int, default=20, help="of each kind (default: 20)")
    parser.add_argument("--seconds", type=float, default=10, help="of CPU in a run (default: 10)")
    parser.add_argument("--only", choices=["java", "node", "python"], action="append")
    options = parser.parse_args()
    classes = options.folder / "classes"
    services = [
        Service(
            "java", ["java", "-cp", str(classes), "Shop"], "Shop.scoreRisk", Work(1300, 260000)
        ),
        Service("node", ["node", str(SHOP / "shop.js")], "scoreRisk", Work(4700, 69000)),
        Service(
            "python", ["/usr/bin/python3", str(SHOP / "shop.py")], "score_risk", Work(3000, 6700)
        ),
    ]
    for service in services:
        if options.only and service.name not in options.only:
            continue
        folder = options.folder / f"{service.name}-{options.seconds:g}s"
        folder.mkdir(parents=True, exist_ok=True)
        if service.name == "java":
            output("javac", "-d", classes, SHOP / "Shop.java")
        runs = [
            folder / f"{'slower' if number % 2 else 'usual'}-{number // 2}.data"
            for number in range(options.pairs + options.pairs % 2 + 1)
        ]
        work = calibrate(options.hotline, service, runs[0], options.seconds)
        more_work = Work(work.requests, round(work.rounds * SLOWDOWN))
        for number, data in enumerate(runs):
            if not data.exists():
                record(options.hotline, service, more_work if number % 2 else work, data)
        judge(options.hotline, service, runs[0::2], runs[1::2])


if __name__ == "__main__":
    main()
