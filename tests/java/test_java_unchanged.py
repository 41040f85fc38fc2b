"""A recorded JVM does what it does alone."""

import shutil
from pathlib import Path

import pytest

from support import hotline, run
from support.java import java_of, system_jdk, versions

# A launcher of the common kind: it takes the version from the first line.
LAUNCHER = """"$0" -version 2>&1 | head -n 1 | cut -d'"' -f2"""


def test_a_launcher_finds_the_version(each_java_and_8):
    command = ("sh", "-c", LAUNCHER, each_java_and_8[0])
    alone = run(*command).stdout
    assert alone[0].isdigit()
    assert hotline("record", "-g", *command).stdout == alone


@pytest.mark.once
def test_its_options_and_their_listing_are_the_same(any_java):
    flags = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintFlagsFinal", "-XshowSettings:properties")
    command = ("sh", "-c", '"$@" -version 2>&1 | grep -E "Debug|agent|Picked"', "sh", *any_java)
    alone = run(*command, *flags).stdout
    assert "DebugNonSafepoints" in alone
    assert hotline("record", "-g", *command, *flags).stdout == alone


@pytest.mark.once
@pytest.mark.parametrize("version", versions("system", among=("system", "jdk21", "jdk25")))
def test_it_writes_an_archive_of_its_classes(version, classes):
    shutil.copy(classes / "Hot.class", ".")
    run(system_jdk() / "bin" / "jar", "cfe", "hot.jar", "Hot", "Hot.class")
    java = (java_of(version), "-Dwarmup=0")
    if version != "system":
        # These JDKs come without the archive that the other one builds on.
        run(*java, "-Xshare:dump", "-XX:SharedArchiveFile=base.jsa")
        java = (*java, "-XX:SharedArchiveFile=base.jsa")
    result = hotline("record", "-g", *java, "-XX:ArchiveClassesAtExit=a.jsa", "-jar", "hot.jar", 0)
    assert "done\n" in result.stdout
    assert Path("a.jsa").stat().st_size > 0


@pytest.mark.once
def test_it_dumps_the_shared_archive(any_java):
    flags = ("-XX:+UnlockDiagnosticVMOptions", "-XX:SharedArchiveFile=base.jsa", "-Xshare:dump")
    hotline("record", "-g", any_java[0], *flags)
    assert Path("base.jsa").stat().st_size > 0
