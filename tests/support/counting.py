"""Running `stat`, ours or perf's, and reading what it prints."""

import re

from support import HOTLINE, need, need_root, run


def stat(*arguments, program=HOTLINE, prefix=(), **options):
    """What `stat` prints."""
    need(program)
    return run(*prefix, program, "stat", *arguments, **options).stderr


def table(text):
    return [line.split(",") for line in text.splitlines() if "," in line]


def counts(text):
    """From the lines of `stat -x,`: each event's count, without the `:u` of a user's fallback."""
    return {
        row[2].removesuffix(":u"): row[0] if row[0].startswith("<") else float(row[0])
        for row in table(text)
    }


def count(*arguments, **options):
    return counts(stat("-x,", *arguments, **options))


def shape(text):
    """The text with every number reduced to its number of decimals, and rates to one unit."""
    text = re.sub(r"[KMG]/sec", "/sec", text)
    return re.sub(r"\d+(\.\d+)?", lambda number: f"<{len(number[1] or '.') - 1}>", text)


def own_mounts(script=""):
    """A prefix that runs a command where tracefs is not mounted, and its mounts are its own."""
    need_root()
    need("unshare")
    hide = "umount -q /sys/kernel/tracing /sys/kernel/debug"
    return ("unshare", "-m", "sh", "-c", f'{hide}; {script}\nexec "$@"', "sh")
