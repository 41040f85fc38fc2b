import tempfile
from pathlib import Path

import pytest

from support import run
from support.java import SOURCES, system_jdk
from support.runtimes import installed


@pytest.fixture(scope="session")
def classes():
    """The compiled workloads, where every user can read them."""
    with tempfile.TemporaryDirectory(prefix="hotline-test-") as folder:
        javac = system_jdk() / "bin" / "javac"
        run(javac, "-J-XX:TieredStopAtLevel=1", "-d", folder, *SOURCES.glob("*.java"), umask=0o22)
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture
def java(classes):
    """The start of a command that runs a workload on the system's JDK."""
    return (system_jdk() / "bin" / "java", "-cp", classes)


@pytest.fixture(params=["system", pytest.param("jdk25", marks=pytest.mark.runtimes)])
def each_java(request, java):
    return java if request.param == "system" else (installed("jdk25", "java"), *java[1:])
