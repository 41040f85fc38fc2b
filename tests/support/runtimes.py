"""Finds the runtimes that tests/runtimes/install.sh installs."""

import os
import shutil
from pathlib import Path

from support import absent

PREFIX = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hotline" / "runtimes"


def installed(folder, program=None):
    """The path of a program of the runtime in `folder`, as in installed("jdk25", "java")."""
    if not (PREFIX / folder / ".complete").exists():
        absent(f"{folder} is not installed; run tests/runtimes/install.sh {folder}")
    return PREFIX / folder / "bin" / (program or folder.rstrip("0123456789"))


def postgresql(program):
    """Debian keeps the server's programs off PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{program}"))
    path = found[-1] if found else shutil.which(program)
    if not path:
        absent("PostgreSQL is not installed; run tests/runtimes/install.sh postgresql")
    return Path(path)
