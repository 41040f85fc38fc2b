"""Runs a program alone and then recorded, and requires that nothing differs."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from support import BUILD, HOTLINE, ROOT, report, run
from support.recording import wait_until
from support.runtimes import PREFIX

# A daemon writes to the FIFO "ready" once it runs, waits for a line in "go", and makes "done".
AWAIT_DAEMON = "read _ <ready"
DURATION = r"\d+(\.\d+)? ?(s|ms|seconds|runs/s|assertions/s)\b"


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str
    files: dict


def has_own_tmp():
    """Root can put a folder in place of /tmp, which shows what is left there too."""
    hidden = any(path.is_relative_to("/tmp") for path in (ROOT, BUILD, PREFIX))
    return not hidden and run("unshare", "-m", "true", status=None).returncode == 0


def list_files(top, names_only):
    def contents(path):
        compared = path.is_file() and not any(path.match(pattern) for pattern in names_only)
        return path.read_bytes() if compared else None

    return {str(path.relative_to(top)): contents(path) for path in top.rglob("*")}


def release_daemon(work):
    (work / "go").write_text("\n")
    wait_until((work / "done").exists)


def run_once(command, recorded, files, env, daemon, varies, names_only, stdin):
    top = Path("sandbox").absolute()
    shutil.rmtree(top, ignore_errors=True)
    for folder in ("work", "home"):
        (top / folder).mkdir(parents=True)
    for name, contents in files.items():
        data = contents.read_bytes() if isinstance(contents, Path) else contents.encode()
        (top / "work" / name).write_bytes(data)
    for name in ("ready", "go") if daemon else ():
        os.mkfifo(top / "work" / name)

    seen_as, enter = top, ()
    if has_own_tmp():
        script = f'mount --bind "{top}" /tmp && cd /tmp/work && exec "$@"'
        seen_as, enter = Path("/tmp"), ("unshare", "-m", "sh", "-c", script, "sh")
    recorder = (
        (HOTLINE, "record", "-q", "-F", "2000", "-o", "../perf.data", "--") if recorded else ()
    )
    source = {"stdin": subprocess.DEVNULL} if stdin is None else {"input": stdin}
    settings = {"HOME": seen_as / "home", "TMPDIR": seen_as, **env}
    result = run(*enter, *recorder, *command, cwd=top / "work", env=settings, status=None, **source)
    if daemon:
        release_daemon(top / "work")
    if recorded:
        (top / "perf.data").rename("perf.data")

    # A shell's status for a signal, which is also the recorder's.
    status = 128 - result.returncode if result.returncode < 0 else result.returncode
    stdout, stderr = (re.sub(varies, "#", text) for text in (result.stdout, result.stderr))
    return Outcome(status, stdout, stderr, list_files(top, names_only))


def unharmed(
    *command,
    files=None,
    env=None,
    status=0,
    daemon=False,
    varies=DURATION,
    names_only=(),
    stdin=None,
):
    """
    Gives the output. `files` maps names to texts or paths, and fills the working directory. What
    matches `varies` in the output, and the contents of the files that match `names_only`, differ
    from run to run anyway.
    """
    settings = (files or {}, env or {}, daemon, varies, names_only, stdin)
    alone = run_once(command, False, *settings)
    assert alone.status == status, alone[:3]
    recorded = run_once(command, True, *settings)
    assert recorded[:3] == alone[:3], (recorded[:3], alone[:3])
    names = recorded.files.keys() | alone.files.keys()
    differing = [name for name in names if recorded.files.get(name, 0) != alone.files.get(name, 0)]
    assert not differing, sorted(differing)
    return alone.stdout


def recorded_warnings():
    return "\n".join(report()["warnings"])


def shell(script, program):
    """A command that runs `script` with the folder of `program` first in PATH."""
    return ("env", f"PATH={Path(program).parent}:{os.environ['PATH']}", "sh", "-c", script)
