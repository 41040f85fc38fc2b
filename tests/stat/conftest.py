from pathlib import Path

import pytest

from support import build_program


@pytest.fixture(scope="package")
def work(tmp_path_factory):
    output = tmp_path_factory.mktemp("work") / "work"
    return build_program(output, "-O1", "-no-pie", Path(__file__).with_name("work.c"))
