import shutil

import pytest

from support import need
from support.runtimes import installed


@pytest.fixture(scope="module")
def node(request):
    version = getattr(request, "param", "default")
    if version != "default":
        return installed(version)
    need("node")
    return shutil.which("node")
