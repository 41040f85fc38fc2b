"""Every command and flag in the help of a release is still accepted."""

import os
import re

import pytest

from support import hotline

pytestmark = pytest.mark.released

SUBCOMMANDS = ("stat record", "stat report")
OPTION = re.compile(r"^  (?:(-\w)(?:, )?|    )(--[\w-]+)?(\[=\S+\]| \[?[A-Z]\S*)?", re.MULTILINE)

# A value for each kind that the help names. Any other kind is a number, or text of any form.
VALUES = {
    "CHANNEL": "fifo:control,ack",
    "CLOCK": "mono",
    "COLUMNS": "overhead,sym",
    "EVENTS": "cpu-clock",
    "FORMAT": "svg",
    "KEYS": "sym",
    "MODE": "none",
    "OF": "relative",
    "PID,...": os.getpid(),
    "PIDS": os.getpid(),
    "SPEC": "fifo:control,ack",
    "START,END": "1,2",
    "STYLE": "intel",
    "TID,...": os.getpid(),
    "TIDS": os.getpid(),
    "WHAT": "period",
    "WHEN": "never",
    "[TYPE:]LIST": "comm,tid",
    "[MODE]": "none",
}


def uses(help_text):
    """Each way to write each option of a command's help, as a list of words."""
    options = help_text.split("\nOptions:\n")[1].split("\nExample:\n")[0]
    found = OPTION.findall(options)
    assert len(found) >= len(re.findall(r"^ {2,6}-", options, re.MULTILINE)) > 0
    for letter, name, kind in found:
        value = VALUES.get(kind.strip(), 16)
        for flag in filter(None, (letter, name)):
            if not kind or kind.endswith("]"):
                yield [flag]
            if kind.startswith("[="):
                yield [f"{flag}={value}" if flag == name else f"{flag}{value}"]
            elif kind:
                yield [flag, value]
    yield from ([negation] for negation in sorted(set(re.findall(r"--no-[\w-]+", options))))


def test_commands_and_flags(release):
    """Options are read in order, so a last --help succeeds only if all before it are accepted."""
    commands = re.findall(r"^  (\w+)  ", release.hotline("--help").stdout, re.MULTILINE)
    assert {"record", "report", "doctor"} <= set(commands)
    refused = []
    for command in (name.split() for name in (*commands, *SUBCOMMANDS)):
        hotline(*command, "--no-such-flag", "--help", status=2)
        for words in uses(release.hotline(*command, "--help").stdout):
            result = hotline(*command, *words, "--help", status=None)
            if words[0] == "--filter":  # It must follow a tracepoint, and those need privileges.
                accepted = "unknown option" not in result.stderr
            else:
                release.hotline(*command, *words, "--help")
                accepted = result.returncode == 0
            if not accepted:
                refused.append(result.stderr)
    assert refused == []


def test_export_formats(release, workload):
    release.hotline("record", workload, "spin", 50)
    (formats,) = re.findall(r"--format FORMAT +(.*)", release.hotline("export", "--help").stdout)
    for name in re.split(", | or ", formats):
        assert hotline("export", "-f", name, "-o", "-").stdout, name
