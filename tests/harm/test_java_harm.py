"""Java programs do the same when they are recorded."""

from pathlib import Path

import pytest

from support import folded, in_order, need, run, share
from support.harm import AWAIT_DAEMON, shell, unharmed
from support.java import java_of, system_jdk, versions

pytestmark = pytest.mark.once

# A JVM keeps counters in /tmp under its pid. A daemon removes them late, and -Xshare:dump never.
NO_COUNTERS = "-XX:-UsePerfData"

APP = """
import java.lang.instrument.*;
import java.nio.file.*;
import java.util.*;

public class App {
    static final Set<String> covered = new TreeSet<>();

    // A coverage tool is such an agent, and writes what it saw as the JVM ends.
    public static void premain(String options, Instrumentation jvm) {
        jvm.addTransformer(new ClassFileTransformer() {
            public byte[] transform(ClassLoader loader, String name, Class<?> old,
                                    java.security.ProtectionDomain domain, byte[] code) {
                if (name.startsWith("App$Sign")) covered.add(name);
                return null;
            }
        });
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println(covered)));
    }

    static class Sign {
        static int of(int n) { return n < 0 ? -1 : 1; }
    }

    public static void main(String[] words) throws Exception {
        int sum = 0;
        for (int i = 0; i < 20_000_000; i++) sum += Sign.of(i);
        System.out.println(sum);
        assert Sign.of(0) == 0 : "zero has no sign";
        if (words.length == 0) return;
        Files.write(Paths.get("ready"), new byte[] {10});
        Files.readAllLines(Paths.get("go"));
        Files.createFile(Paths.get("done"));
    }
}
"""

BUILD_FILE = """
<project default="test">
    <target name="test">
        <javac srcdir="." includeantruntime="false"/>
        <java classname="App" classpath="." fork="true" failonerror="true" jvmargs="-Xint"/>
    </target>
</project>
"""


@pytest.fixture(params=versions("system"))
def java(request):
    return java_of(request.param)


@pytest.fixture(scope="module")
def jar(tmp_path_factory):
    folder, tools = tmp_path_factory.mktemp("app"), system_jdk() / "bin"
    (folder / "App.java").write_text(APP)
    (folder / "manifest").write_text("Main-Class: App\nPremain-Class: App\n")
    run(
        tools / "javac",
        "-J-XX:TieredStopAtLevel=1",
        "--release",
        8,
        "-d",
        "classes",
        "App.java",
        cwd=folder,
    )
    run(tools / "jar", "cfm", "app.jar", "manifest", "-C", "classes", ".", cwd=folder)
    return {"app.jar": folder / "app.jar"}


@pytest.mark.parametrize("version", versions("system", "jdk8", "jdk25"))
def test_a_launcher_that_reads_the_version_from_the_first_line(version):
    script = """java -version 2>&1 | head -n 1 | cut -d'"' -f2"""
    assert unharmed(*shell(script, java_of(version)))[0].isdigit()


def test_its_flags_and_properties(java):
    flags = "-XX:+UnlockDiagnosticVMOptions -XX:+PrintFlagsFinal -XshowSettings:properties"
    # Some sizes are derived from the memory that is free.
    script = f"java {flags} -version 2>&1 | grep -v size_t"
    assert "DebugNonSafepoints" in unharmed(*shell(script, java))


@pytest.mark.parametrize("version", versions("system", among=("system", "jdk21", "jdk25")))
def test_writing_an_archive_of_classes_at_the_end(version, jar):
    command = (java_of(version), "-Xlog:disable")
    if version != "system":
        # A JDK from conda-forge may lack the archive that this one builds on.
        command += ("-XX:SharedArchiveFile=base.jsa",)
        run(*command, "-Xshare:dump")
        jar = {**jar, "base.jsa": Path("base.jsa")}
    script = '"$@" -XX:ArchiveClassesAtExit=app.jsa -jar app.jar && test -s app.jsa'
    output = unharmed("sh", "-c", script, "sh", *command, files=jar, names_only=["app.jsa"])
    assert output == "20000000\n"


def test_dumping_a_shared_archive(java):
    flags = f"{NO_COUNTERS} -XX:+UnlockDiagnosticVMOptions -XX:SharedArchiveFile=base.jsa"
    script = f"java {flags} -XX:SharedClassListFile=list -Xshare:dump >/dev/null && ls base.jsa"
    files = {"list": "java/lang/Object\n"}
    assert unharmed(*shell(script, java), files=files, names_only=["*.jsa"]) == "base.jsa\n"


def test_assertions_with_a_coverage_agent(java, jar):
    command = (java, "-ea", "-javaagent:app.jar", "-jar", "app.jar")
    assert unharmed(*command, files=jar, status=1) == "20000000\n[App$Sign]\n"


@pytest.mark.sweep
def test_a_build_tool_that_compiles_and_starts_another_jvm():
    need("ant")
    files = {"App.java": APP, "build.xml": BUILD_FILE}
    assert "[java] 20000000" in unharmed("ant", files=files, varies=r"Total time: .*")
    chain = ("start_thread", "App.main", "App$Sign.of")
    assert share(folded(), lambda s: in_order(s, *chain), lambda s: chain[-1] in s) >= 0.95


def test_a_daemon_that_outlives_the_recording(java, jar):
    script = f"setsid java {NO_COUNTERS} -jar app.jar on >log 2>&1 & {AWAIT_DAEMON}; echo up"
    assert unharmed(*shell(script, java), files=jar, daemon=True) == "up\n"
