#!/usr/bin/env python3
"""What recording costs a JVM that is warming up, beside Java Flight Recorder.

The program is javac, which compiles generated classes. Only its own CPU time counts, and not the
recorder's. This needs a quiet machine.
"""

import contextlib
import tempfile
from pathlib import Path

from cpu_time import BASELINE, TIMED, create_parser, print_table, take_turns
from measure import Command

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


def list_commands(hotline: Path, javac: str, sources: list[str]) -> dict[str, Command]:
    program = (*TIMED, javac, "-d", "classes", *sources)
    flight_recorder = "-J-XX:StartFlightRecording=settings=profile,filename=javac.jfr"
    return {
        "alone": program,
        BASELINE: (hotline, "record", "--no-jit", *program),
        "hotline": (hotline, "record", *program),
        "hotline --jit-switches": (hotline, "record", "--jit-switches", *program),
        "Java Flight Recorder": (*program, flight_recorder),
    }


def main() -> None:
    parser = create_parser(__doc__, runs=15)
    parser.add_argument("--javac", default="javac")
    parser.add_argument("--classes", type=int, default=5, help="how many to generate")
    options = parser.parse_args()
    hotline = options.build.resolve() / "hotline"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        sources = write_sources(Path(folder), options.classes)
        times = take_turns(list_commands(hotline, options.javac, sources), options.runs)
    print_table("javac", times)


if __name__ == "__main__":
    main()
