import pytest

from support import build_program
from support.released import RELEASES, Release


@pytest.fixture(scope="session", params=RELEASES)
def release(request):
    return Release(request.param)


@pytest.fixture(scope="session")
def workload(release, tmp_path_factory):
    output = tmp_path_factory.mktemp("released") / "workload"
    source = release.tests / "record" / "workload.c"
    return build_program(output, "-O2", "-g", "-fno-builtin", "-pthread", source)
