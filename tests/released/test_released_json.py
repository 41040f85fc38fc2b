"""Every member of the JSON that a release prints is still there, with the same type."""

import json
import shutil

import pytest

from support import build_program, hotline

pytestmark = pytest.mark.released

COUNTED = "-e task-clock,page-faults"
COMMANDS = [
    "report --json -i jit.data",
    "report --json -i jit.data --children -s comm,pid,tid,cpu,dso,sym,rawsym,tier,srcline,srcfile",
    "report --json -i typed.data -s type,typeoff",
    "annotate --json -i jit.data",
    "annotate --json -i typed.data --code-with-type",
    "annotate --json -i typed.data --data-type --type-stat",
    "diff --json jit.data typed.data",
    "diff --json --children --shares --fail-above 10 jit.data jit.data",
    "export -i jit.data -f firefox -o -",
    "export -i jit.data -f speedscope -o -",
    f"stat -j {COUNTED} true",
    f"stat -j {COUNTED} -r 2 true",
    "stat report -j -i counts.data",
    "list --json",
    "jitdump info --json jit.dump",
    "doctor --json",
]

TYPED_PROGRAM = """
struct pair { int flag : 1; volatile long count; } pair;
int main(void) { while (pair.count < 100000000) pair.count++; }
"""


@pytest.fixture(scope="module")
def inputs(release, workload, tmp_path_factory):
    """A folder with the files that COMMANDS name."""
    folder = tmp_path_factory.mktemp("inputs")

    def make(*arguments):
        release.hotline(*arguments, cwd=folder, env={"JITDUMPDIR": folder})

    jit = (release.build / "examples/jit/example-jit", release.root / "examples/jit/shuffle.calc")
    make("record", "-o", "jit.data", "-e", "cpu-clock:u", "--sample-cpu", "--no-jit", *jit, 1)
    shutil.copy(next(folder.glob("jit-*.dump")), folder / "jit.dump")
    (folder / "typed.c").write_text(TYPED_PROGRAM)
    typed = build_program(folder / "typed", "-O1", "-g", folder / "typed.c")
    make("record", "-o", "typed.data", "-e", "cpu-clock:u", "-F", 4000, typed)
    make("stat", "record", "-o", "counts.data", *COUNTED.split(), "-I", 20, workload, "spin", 100)
    return folder


def members(value, path=""):
    """The path and type of each value. All items of an array have one path."""
    kind = "number" if type(value) in (int, float) else type(value).__name__
    found = {f"{path}: {kind}"}
    if isinstance(value, dict):
        found.update(*(members(item, f"{path}.{name}") for name, item in value.items()))
    elif isinstance(value, list):
        found.update(*(members(item, f"{path}[]") for item in value))
    return found


def printed_members(program, command, folder):
    result = program(*command.split(), cwd=folder)
    if command.startswith("stat"):
        return members([json.loads(line) for line in result.stderr.splitlines() if line])
    return members(json.loads(result.stdout))


@pytest.mark.parametrize("command", COMMANDS)
def test_members(release, inputs, command):
    released = printed_members(release.hotline, command, inputs)
    assert len(released) > 4
    assert released - printed_members(hotline, command, inputs) == set()
