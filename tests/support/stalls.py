"""Recording so that the result is the same if the recorder stalls."""

import contextlib
import os
import re
import subprocess
from pathlib import Path

from support import HOTLINE, background
from support.recording import wait_until

# These hold a short workload whole: with small samples, and with the default 32 KB of stack. Other
# users than root may not lock that much.
ROOMY_RING = ("-m", "8M") if os.geteuid() == 0 else ()
HUGE_RING = ("-m", "32M") if os.geteuid() == 0 else ()
NO_STACKS = ("--call-graph", "none")
DUMP = r"/jit-\d+\.dump"
MAP = r"/perf-\d+\.map"


def open_files(pid, pattern):
    """The links in /proc through which the process has a file open whose path matches."""
    links = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if re.search(pattern, os.readlink(link)):
                links.append(link)
    return links


def record_until_opened(pattern, *arguments, count=1, program=HOTLINE, **options):
    """Gives the output of a command that ends with its input, once the recorder has its files."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with background(program, "record", *arguments, text=True, **pipes, **options) as recorder:
        wait_until(
            lambda: recorder.poll() is not None or len(open_files(recorder.pid, pattern)) >= count
        )
        output, errors = recorder.communicate(timeout=120)
    assert recorder.returncode == 0 and "Sanitizer:" not in errors, errors
    return output
