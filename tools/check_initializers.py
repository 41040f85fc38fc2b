"""Checks that the structs of our headers are initialised by field name.

Usage: check_initializers.py [ROOT]

A positional initialiser silently changes its meaning when a field is added. gcc warns of one for a
struct with the attribute `designated_init`, so this adds that to a temporary copy of the headers,
and has gcc parse every C file with the flags of the build in ROOT/build.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FOLDERS = ("src", "lib", "agents", "examples", "tests", "bench")
WARNING = re.compile(r"^(\S+:\d+):\d+: warning: .*\[-Wdesignated-init\]$", re.MULTILINE)
ERROR = re.compile(r"^.* error: (?!empty scalar initializer).*$", re.MULTILINE)


def copy_sources(root: Path, copy: Path) -> None:
    for source in (path for folder in FOLDERS for path in (root / folder).rglob("*.[ch]")):
        target = copy / source.relative_to(root)
        target.parent.mkdir(parents=True, exist_ok=True)
        # gcc takes {0} for positional too. It accepts {}, except for a scalar (see ERROR).
        text = source.read_text().replace("{0}", "{}")
        if source.suffix == ".h":
            marked = r"struct __attribute__((designated_init)) \1{"
            text = re.sub(r"\bstruct (\w+ )?\{", marked, text)
        target.write_text(text)


def preprocessor_flags(build: Path) -> list[str]:
    """Those of all commands together, which also serve files that this build leaves out."""
    flags: dict[str, None] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        flags.update((word, None) for word in words if re.match("-D|-I/|-isystem", word))
    return [*flags, "-Isrc", "-Ilib/jitdump"]


def find_faults(source: Path, copy: Path, flags: list[str]) -> list[str]:
    command = ["gcc", "-std=gnu11", "-fsyntax-only", *flags, str(source.relative_to(copy))]
    environment = {**os.environ, "LC_ALL": "C"}
    result = subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True)
    places = [os.path.normpath(place) for place in WARNING.findall(result.stderr)]
    faults = [f"{place}: initialise this by field name" for place in places]
    return faults + ERROR.findall(result.stderr)


def main(root: Path) -> str:
    flags = preprocessor_flags(root / "build")
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        copy = Path(folder)
        copy_sources(root, copy)
        found = pool.map(lambda source: find_faults(source, copy, flags), copy.rglob("*.c"))
        return "\n".join(sorted({fault for faults in found for fault in faults}))


if __name__ == "__main__":
    top = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    sys.exit(main(top.resolve()) or None)
