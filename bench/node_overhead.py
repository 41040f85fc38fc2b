#!/usr/bin/env python3
"""What recording costs Node.js, beside its own profiler.

The programs are the TypeScript compiler, and one that only generates functions. Only their own CPU
time counts, and not the recorder's. This needs a quiet machine, and the packages of package.json.
"""

import contextlib
import tempfile
from pathlib import Path

from cpu_time import BASELINE, TIMED, create_parser, print_table, take_turns
from measure import Command

ROOT = Path(__file__).resolve().parents[1]
TYPESCRIPT = ROOT / "node_modules" / "typescript"
CHECK_ONLY = ("--noEmit", "--target", "es2022", "--lib", "es2022")
PROGRAMS: dict[str, Command] = {
    "tsc": (TYPESCRIPT / "bin" / "tsc", *CHECK_ONLY, TYPESCRIPT / "lib" / "typescript.d.ts"),
    "codegen.js": (ROOT / "bench" / "workloads" / "codegen.js",),
}


def list_commands(hotline: Path, node: str, arguments: Command) -> dict[str, Command]:
    program = (*TIMED, node, *arguments)
    return {
        "alone": program,
        BASELINE: (hotline, "record", "--no-jit", *program),
        "hotline": (hotline, "record", *program),
        "node --cpu-prof": (*TIMED, node, "--cpu-prof", "--cpu-prof-name=profile", *arguments),
    }


def main() -> None:
    parser = create_parser(__doc__, runs=20)
    parser.add_argument("--node", default="node")
    parser.add_argument("--only", choices=PROGRAMS, action="append")
    options = parser.parse_args()
    hotline = options.build.resolve() / "hotline"
    for name in options.only or PROGRAMS:
        commands = list_commands(hotline, options.node, PROGRAMS[name])
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            print_table(name, take_turns(commands, options.runs))


if __name__ == "__main__":
    main()
