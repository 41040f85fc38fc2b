"""Programs that run perf, with Hotline in its place.

cargo-flamegraph, JMH and pmu-tools are not packaged for these tests to install. So their tests run
the same commands, and read the output by their rules.
"""

import contextlib
import os
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support import background, folded, need, need_root, run, share
from support.as_perf import link_as_perf
from support.perfdata import BRANCH_STACK, CALLCHAIN, USUAL, Event, Recording
from support.recording import wait_until
from support.runtimes import debian_program, installed

pytestmark = pytest.mark.runtimes


def collapse(text):
    """Samples by stack, as flame graph tools read `script`: a heading, and then indented frames."""
    stacks = Counter()
    for block in text.strip().split("\n\n"):
        heading, *frames = block.splitlines()
        assert re.fullmatch(r"\S.*? +\d+(/\d+)? +[\d.]+: +\d+ \S+: *", heading), heading
        names = [re.fullmatch(r"\s+\w+ (.+?)(\+0x\w+)? \(.*\)", frame)[1] for frame in frames]
        stacks[tuple(reversed(names))] += 1
    return stacks


@pytest.mark.parametrize("compression", [[], ["-z=3"]])
def test_cargo_flamegraph_after_ctrl_c(as_perf, app, compression):
    run("perf", "--help")
    record = ("record", "-F", 997, "--call-graph", "dwarf,64000", "-g", *compression)
    # The shell does as a terminal does: it sends the signal to the whole group of processes.
    script = f"{app} 0.2; kill -INT 0; sleep 60"
    words = ("perf", *record, "-o", "perf.data", "sh", "-c", script)
    # It takes any end for a failure but status 0, and death by SIGINT or SIGTERM.
    run(*words, start_new_session=True, status=-signal.SIGINT)
    for flags in ([], ["--no-inline"]):
        stacks = collapse(run("perf", "script", "--force", *flags, "-i", "perf.data").stdout)
        called_well = share(
            stacks, lambda s: s[-3:] == ("main", "work", "walk"), among=lambda s: "walk" in s
        )
        assert 0.4 < called_well < 0.95
        assert any("mix" in stack for stack in stacks) != bool(flags)


def test_0x_with_kernel_tracing(as_perf):
    need_root()
    # It runs everything through sudo, which root can do without.
    Path("bin/sudo").write_text('#!/bin/sh\n[ "$1" = -E ] && shift\nexec "$@"\n')
    Path("bin/sudo").chmod(0o755)
    Path("busy.js").write_text(
        "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }\n"
        "function busy() { while (process.cpuUsage().user < 0.8e6) fib(22); }\n"
        "busy();\n"
        "require('fs').writeFileSync('pid', `${process.pid}`);\n"
    )
    result = run(installed("0x"), "--kernel-tracing", "-D", "out", "busy.js", timeout=300)
    Path(f"/tmp/perf-{Path('pid').read_text()}.map").unlink(missing_ok=True)
    assert "error" not in result.stderr, result.stderr
    assert re.search(r'"name":"[*~^+]?fib [^"]*busy\.js:1', Path("out/flamegraph.html").read_text())
    stacks = collapse(next(Path("out").glob("stacks.*.out")).read_text())
    in_fib = [any("fib " in name for name in stack) for stack in stacks.elements()]
    assert sum(in_fib) > 0.3 * len(in_fib)


def test_jmh_perfasm(as_perf):
    """It lays the sampled addresses beside the JVM's listing, so they must be the run-time ones."""
    need("java")
    run("perf", "stat", "--log-fd", 2, "echo", 1)
    run("perf", "record", "-q", "--event", "cycles", "-o", "-", "echo", 1, text=False)
    Path("Bench.java").write_text("""class Bench {
        static long hot(long x) { for (int i = 0; i < 999; i++) x = x * 31 + (x >> 7); return x; }
        public static void main(String[] arguments) {
            long x = 1;
            for (int i = 0; i < 150_000; i++) x = hot(x);
            System.out.println(ProcessHandle.current().pid() + " " + x);
        }
    }""")
    run("javac", "Bench.java")
    flags = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-XX:-Inline")
    record = ("record", "--freq", 1000, "--event", "cycles", "--output", "bench.perfbin")
    pid = run("perf", *record, "java", *flags, "Bench").stdout.split()[0]
    perf_map = Path(f"/tmp/perf-{pid}.map")
    code = re.findall(r"(?m)^(\w+) (\w+) .*Bench\.hot", perf_map.read_text())
    perf_map.unlink()

    script = ("script", "--fields", "time,event,ip,sym,dso", "--input", "bench.perfbin")
    lines = run("perf", *script).stdout.splitlines()
    samples = [re.fullmatch(r" *[\d.]+: +(\S+): +(\w+) (.+) \(.*\)", line) for line in lines]
    assert all(samples) and {sample[1] for sample in samples} in ({"cycles"}, {"cpu-clock"})
    addresses = [int(sample[2], 16) for sample in samples if "hot" in sample[3]]
    listed = [a for a in addresses if any(0 <= a - int(s, 16) < int(n, 16) for s, n in code)]
    assert len(listed) > 0.5 * len(addresses) > 20


HOTSPOT_RECORD = (
    "record -o perf.data --call-graph dwarf,8192 --aio -z --sample-cpu --mmap-pages 8M "
    "--event cycles --switch-events --event sched:sched_switch"
)


def test_what_hotspot_asks_and_records(as_perf, app):
    need_root()
    options = run("perf", "version", "--build-options").stdout
    assert all(f"{name}: [ on  ]" in options for name in ("aio", "zstd", "libtraceevent"))
    usage = run("perf", "record", "--help").stdout
    assert "--sample-cpu" in usage and "--switch-events" in usage
    run("perf", *HOTSPOT_RECORD.split(), app, 0.1)
    text = run("perf", "script", "--show-switch-events").stdout
    for word in (" walk+", "sched:sched_switch:", "RECORD_SWITCH OUT"):
        assert word in text


@pytest.mark.sweep
def test_hotspot_reads_the_recording(as_perf, app):
    """Debian's build of the parser cannot read compressed files, whoever wrote them."""
    need_root()
    debian_program("hotspot")
    run("perf", *HOTSPOT_RECORD.replace(" -z", "").split(), app, 0.1)
    (parser,) = Path("/usr/lib").glob("*/libexec/hotspot-perfparser")
    run(parser, "--input", "perf.data", "--output", "parsed")
    assert all(name in Path("parsed").read_bytes() for name in (b"walk", b"main", b"app.c"))


# These buttons of Hotspot 1.3 have no keys.
START_RECORDING, VIEW_RESULTS = (290, 375), (830, 375)


@contextlib.contextmanager
def own_desktop():
    """The environment for programs with windows, on an X server that shows nothing."""
    flags = ["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1200x900x24"]
    with background(
        debian_program("Xvfb", "xvfb"), *flags, stdout=subprocess.PIPE, text=True
    ) as process:
        folder = os.getcwd()
        try:
            yield {
                "DISPLAY": f":{process.stdout.readline().strip()}",
                "DBUS_SESSION_BUS_ADDRESS": "disabled:",
                **dict.fromkeys(("HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"), folder),
            }
        finally:
            process.terminate()  # It then removes its socket.
            process.wait()


@pytest.mark.sweep
def test_hotspot_records_from_its_window(as_perf, app):
    hotspot, xdotool = debian_program("hotspot"), debian_program("xdotool")
    with own_desktop() as desktop, background(hotspot, env={**os.environ, **desktop}):

        def send(*words):
            run(xdotool, *words, env=desktop)

        def has_window(title):
            search = (xdotool, "search", "--onlyvisible", "--name", title)
            return run(*search, env=desktop, status=None).stdout

        def shows_results():
            """The button is grey until Hotspot has seen its recorder succeed."""
            send("mousemove", *VIEW_RESULTS, "click", 1)
            return has_window("^perf.data - Hotspot")

        wait_until(lambda: has_window("^Hotspot$"))
        send("windowfocus", "--sync", has_window("^Hotspot$").strip(), "key", "ctrl+r")
        wait_until(lambda: has_window("Record"))
        send("key", "alt+l", "type", app)
        send("key", "alt+t", "type", "0.3")
        send("mousemove", *START_RECORDING, "click", 1)
        wait_until(shows_results)
    assert re.search("# perf version : .*hotline", run("perf", "report", "--header-only").stdout)
    assert share(folded(), lambda stack: "main" in stack and "walk" in stack) > 0.2


def bolt_profile(app, *flags, **options):
    """The program does this job only under the name perf2bolt."""
    folder = debian_program("llvm-bolt-16", "bolt-16").resolve().parent
    run(folder / "perf2bolt", *flags, "-p", "perf.data", "-o", "fdata", app, **options)
    return sorted(Path("fdata").read_text().splitlines())


def test_perf2bolt_with_samples(app):
    need("perf")
    env = {"PATH": link_as_perf("bin")}
    run("perf", "record", "-e", "cycles:u", "-o", "perf.data", "--", app, 0.1, env=env)
    profile = bolt_profile(app, "-nl", env=env)
    assert any(" walk " in line for line in profile)
    assert profile == bolt_profile(app, "-nl")


def test_perf2bolt_with_branches(app):
    """Few machines can record branches, so these are made up: the loop of `walk`, 20 times."""
    need("perf")
    listing = run("objdump", "--disassemble=walk", app).stdout
    jump = [int(address, 16) for address in re.search(r"(\w+):.*\tjne +(\w+)", listing).groups()]
    fields = USUAL & ~CALLCHAIN | BRANCH_STACK
    recording = Recording(Event("cycles:u", fields, type=0, branch_sample_type=1 << 3))
    recording.comm(7, "app", is_exec=True)
    recording.mmap(7, 0x401000, 0x1000, str(app), offset=0x1000)
    for time in range(1, 11):
        recording.sample(7, jump[1], time, branches=[2, *jump, 1, *jump, 2])
    recording.write()
    profile = bolt_profile(app, env={"PATH": link_as_perf("bin")})
    assert any(re.fullmatch(r"1 walk \w+ 1 walk \w+ 10 20", line) for line in profile)
    assert profile == bolt_profile(app)


def test_pmu_tools(as_perf, app):
    assert int(re.match(r"perf version (\d+)\.(\d+)\.", run("perf", "--version").stdout)[1]) > 3
    for probe in (
        "stat --log-fd 3 3>/dev/null true",
        "stat --percore-show-thread true",
        "stat -e duration_time true",
        "stat -e '{cs,cs,cs,cs}:e' true",
        "list duration_time | grep duration_time",
    ):
        run("sh", "-c", f"perf {probe}")
    # toplev finds its events by their order, in each interval.
    events = ["task-clock", "cs", "duration_time", "dummy", "emulation-faults"]
    flags = ("-x;", "--log-fd", 2, "--no-merge", "-I", 100)
    asked = "{task-clock,cs},duration_time,dummy,emulation-faults"
    text = run("perf", "stat", *flags, "-e", asked, app, 0.25).stderr
    rows = [line.split(";") for line in text.splitlines()]
    assert len(rows) > len(events)
    assert [row[3] for row in rows] == events * (len(rows) // len(events))
    for time, count, _, _, _, percent, *_ in rows:
        assert float(time) > 0 and float(percent) <= 100
        assert re.fullmatch(r"[\d.]+|<not counted>", count)
