"""Each form that the writer makes is read alike by Hotline and by perf."""

import pytest

from support import hotline, need, run

BUSY = "sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done"


@pytest.mark.parametrize("compress", [[], ["-z"]])
@pytest.mark.parametrize("pipe", [False, True])
def test_perf_reads_the_same_samples(pipe, compress):
    need("perf")
    record = "record", "-F", "5000", "--call-graph", "none", *compress, "-o"
    if pipe:
        with open("perf.data", "wb") as output:
            hotline(*record, "-", *BUSY, stdout=output)
    else:
        hotline(*record, "perf.data", *BUSY)
    script = "script", "-i", "perf.data", "-F", "comm,tid,time,period,event,ip", "--ns"
    ours, theirs = hotline(*script), run("perf", *script)
    assert ours.stdout.count("\n") >= 10
    assert ours.stdout.splitlines() == theirs.stdout.splitlines()
    assert theirs.stderr == ""
