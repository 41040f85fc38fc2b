from pathlib import Path

import pytest

from support import build_program
from support.scripted_jit import record_with

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def jit(tmp_path_factory):
    flags = ("-O1", "-D_GNU_SOURCE", "-fno-omit-frame-pointer")
    sources = (HERE / "jit.c", HERE / "dump_writer.c")
    return build_program(tmp_path_factory.mktemp("jit") / "driver", *flags, *sources)


@pytest.fixture
def play(jit):
    """Records the JIT as it takes some steps, and gives its pid."""
    pids = []

    def record(recorder, *steps):
        pids.append(record_with(recorder, jit, *steps))
        return pids[-1]

    yield record
    for pid in pids:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


@pytest.fixture(params=["hotline", "perf"])
def recorder(request):
    return request.param
