#!/usr/bin/env python3
"""Measures the JVM agent on javac: its cost in CPU time, and how many stacks come out right."""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from measure import Command, cpu_seconds_of_children, output

METHOD = """
    Map<String, List<Long>> m{n}(Collection<? extends Number> numbers, C{other} other) {{
        StringBuilder text = new StringBuilder();
        for (Number number : numbers) {{
            try {{
                text.append(switch (number.intValue() % 3) {{
                    case 0 -> "zero" + {n};
                    case 1 -> other.m{n}(List.of(number), null).toString();
                    default -> String.format("%d", number.longValue() * {n});
                }});
            }} catch (IllegalStateException | ArithmeticException failure) {{
                throw new RuntimeException(text.toString(), failure);
            }}
        }}
        return numbers.stream().map(Number::longValue).filter(value -> value > {n})
            .collect(Collectors.groupingBy(value -> text + ":" + value % 7));
    }}
"""


def write_sources(folder: Path, count: int) -> list[str]:
    for i in range(count):
        methods = "".join(METHOD.format(n=n, other=(i + 1) % count) for n in range(10))
        imports = "import java.util.*;\nimport java.util.stream.*;\n"
        (folder / f"C{i}.java").write_text(f"{imports}class C{i} {{{methods}}}\n")
    return [str(folder / f"C{i}.java") for i in range(count)]


def cpu_seconds(command: Command) -> float:
    before = cpu_seconds_of_children()
    subprocess.run(command, check=True, capture_output=True)
    return cpu_seconds_of_children() - before


def print_cost(javac: list[str], agent: Path, folder: Path, runs: int) -> None:
    """The two take turns, so that noise hits both alike."""
    with_agent = [javac[0], f"-J-agentpath:{agent}=dir={folder},extended", *javac[1:]]
    pairs = [(cpu_seconds(javac), cpu_seconds(with_agent)) for _ in range(runs)]
    for name, times in zip(("alone", "with the agent"), zip(*pairs, strict=True), strict=True):
        spread = f"{min(times):.2f} to {max(times):.2f}"
        print(f"javac {name}: {statistics.median(times):.2f} s of CPU ({spread})")
    cost = statistics.median(loaded / alone - 1 for alone, loaded in pairs)
    size = statistics.median(dump.stat().st_size for dump in folder.glob("jit-*.dump"))
    print(f"cost: {cost:+.1%}, the median of {runs} pairs; a dump has {size / 1e6:.0f} MB")


def print_quality(javac: list[str], hotline: Path, data: Path) -> None:
    output(hotline, "record", "-g", "-o", data, *javac)
    report = json.loads(output(hotline, "report", "-i", data, "--json"))
    samples = sum(event["samples"] for event in report["events"])
    named = 1 - report["quality"]["unnamed_samples"] / samples
    whole = 1 - report["quality"]["cut_stacks"] / samples
    print(f"{samples} samples: {named:.2%} named, {whole:.2%} of stacks whole")

    in_java: Counter[bool] = Counter()
    in_agent = 0
    for line in output(hotline, "export", "-f", "folded", "-i", data).splitlines():
        count = int(line.rsplit(" ", 1)[1])
        if line.startswith("javac;"):
            in_java[";[cut];" not in line] += count
        if ";JvmtiExport::post_compiled_method_load" in line:
            in_agent += count
    total = in_java.total()
    print(f"{total} of them on javac's own thread: {in_java[True] / total:.2%} of stacks whole")
    print(f"{in_agent / samples:.2%} of all samples are in load events, the JVM's part included")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build")
    parser.add_argument("--javac", default="javac")
    parser.add_argument("--runs", type=int, default=5, help="pairs of runs for the cost")
    parser.add_argument("--classes", type=int, default=300, help="how many to generate")
    parser.add_argument("arguments", nargs="*", help="for javac, in place of generated sources")
    options = parser.parse_args()
    build = options.build.resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sources = options.arguments or write_sources(folder, options.classes)
        javac = [options.javac, "-d", str(folder / "classes"), *sources]
        print_quality(javac, build / "hotline", folder / "perf.data")
        if options.runs:
            print_cost(javac, build / "agents/jvm/libhotline-jvm.so", folder, options.runs)


if __name__ == "__main__":
    main()
