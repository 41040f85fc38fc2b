import tempfile
from pathlib import Path

import pytest

from support import run
from support.java import SOURCES, java_of, system_jdk, versions


@pytest.fixture(scope="session")
def classes():
    """The compiled workloads, where every user can read them."""
    with tempfile.TemporaryDirectory(prefix="hotline-test-") as folder:
        javac = (system_jdk() / "bin" / "javac", "-J-XX:TieredStopAtLevel=1", "--release", 8)
        run(*javac, "-d", folder, *SOURCES.glob("*.java"), umask=0o22)
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture
def java(classes):
    """The start of a command that runs a workload on the system's JDK."""
    return (java_of("system"), "-cp", classes)


@pytest.fixture(params=versions("system", "jdk25"))
def each_java(request, classes):
    return (java_of(request.param), "-cp", classes)


@pytest.fixture(params=versions("system", "jdk8", "jdk25"))
def each_java_and_8(request, classes):
    return (java_of(request.param), "-cp", classes)


@pytest.fixture(params=versions("system"))
def any_java(request, classes):
    """CI runs one JDK, and the sweep all others."""
    return (java_of(request.param), "-cp", classes)
