"""A program that was built against the libjitdump of a release runs on today's."""

import json
from pathlib import Path

import pytest

from support import BUILD, build_program, need, run

pytestmark = pytest.mark.released

LIBRARY = Path("lib/jitdump")


@pytest.fixture(scope="module")
def writer(release, tmp_path_factory):
    return build_program(
        tmp_path_factory.mktemp("writer") / "writer", "-pthread", f"-I{release.root / LIBRARY}",
        release.tests / "jitdump" / "writer.c", f"-L{release.build / LIBRARY}", "-ljitdump",
    )  # fmt: skip


def written_records(release, writer, mode, build):
    """Runs the writer on the library of `build`, and counts the records of its dump by kind."""
    search = {"LD_LIBRARY_PATH": build / LIBRARY}
    assert str(build / LIBRARY) in run("ldd", writer, env=search).stdout
    run(writer, mode, env=search)
    (dump,) = Path().glob("jit-*.dump")
    release.hotline("jitdump", "check", dump)
    info = json.loads(release.hotline("jitdump", "info", "--json", dump).stdout)
    dump.unlink()
    return info["records"]


@pytest.mark.parametrize("mode", ["threads", "move", "extensions"])
def test_a_program_writes_the_same_records(release, writer, mode):
    released = written_records(release, writer, mode, release.build)
    assert released["load"] > 0
    assert written_records(release, writer, mode, BUILD) == released


def test_every_function_is_exported_with_its_version(release):
    def exported(build):
        flags = ("--dynamic", "--defined-only", "--just-symbols")
        return set(run("nm", *flags, build / LIBRARY / "libjitdump.so.1").stdout.split())

    need("nm")
    assert "jitdump_open@@JITDUMP_1" in exported(release.build)
    assert exported(release.build) <= exported(BUILD)
