"""Separated values keep every name as text."""

import csv
import shutil

from support import background, hotline
from support.made_up import Profile, Program

# Each name, and what a reader of CSV finds in its field.
NAMES = {
    "=1+1": "'=1+1",
    "+cmd|x": "'+cmd|x",
    "-2*3": "'-2*3",
    " @SUM(A1)": "' @SUM(A1)",
    '"open': '"open',
    '=T("x")': '\'=T("x")',
    "plain-name": "plain-name",
}


def test_report():
    data = Profile(Program("app"))
    for pid, name in enumerate([*NAMES, '=a,"b'], 10):
        data.start(pid, name)
        data.run("main", pid=pid)
    text = hotline("report", "-i", data.write(), "-q", "-t", ",", "-F", "comm,sample").stdout
    expected = [[field, "1"] for field in [*NAMES.values(), "'=a.\"b"]]
    assert sorted(csv.reader(text.strip("\n").splitlines())) == sorted(expected)


def test_stat():
    with background(shutil.copy("/bin/sleep", './="a",b'), 60) as sleeper:
        events = ("-e", "faults/name=-A1/")
        text = hotline("stat", "-x,", "--per-thread", "-p", sleeper.pid, *events, "true").stderr
    (row,) = csv.reader(text.splitlines())
    assert (row[0], row[3]) == (f'\'="a"_b-{sleeper.pid}', "'-A1")
