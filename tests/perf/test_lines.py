"""Runs each line of lines.txt with perf and with Hotline called as `perf`, and compares them.

Two recordings never hold the same samples. So where a line records and then reads, the recordings
are compared by what they asked for and hit, Hotline must be able to read its own, and the reading
is compared on a recording that both programs are given. Those recordings have the same
samples in every run: either an event that is no timer takes them, or they are made up.
"""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
import warnings
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import ROOT, background, need, need_root, run
from support.as_perf import SOURCES, build_app, link_as_perf
from support.fixed_samples import Process, replace_samples
from support.made_up import Profile, Program
from support.perf_meanings import Outcome, meaning
from support.perfdata import BRANCH_STACK, CALLCHAIN, USUAL, Event
from support.recording import control_group, joining
from support.scheduler import busy_machine

pytestmark = pytest.mark.runtimes

Line = namedtuple("Line", "recording text differs")
Failure = namedtuple("Failure", "status stderr")

# Nobody else has this id, so `record -u` finds only the process that the test started.
SERVER_USER = 2_000_000 + os.getpid()

# A timer hits other places in every run, so the samples of these recordings are replaced.
TIMED = {
    **dict.fromkeys(["flat", "unnamed", "a", "b", "c"], "-e cpu-clock:u --sample-cpu"),
    "stacks": "-e cpu-clock:u -g",
    "two-events": "-e cpu-clock:u,task-clock:u",
    "group": "-e '{cpu-clock:u,task-clock:u}:S'",
}
ATTACHED = "--buildid-all --timestamp-boundary -p $SPIN true"
WRITES = "-e mem:0x$(nm app | awk '/ %s/ { print $1 }'):w:u -c 1"
RECORDINGS = {
    **{name: f"record {flags} {ATTACHED}" for name, flags in TIMED.items()},
    "dwarf": f"record {WRITES % 'marker'} --call-graph dwarf -m 4M ./app rounds",
    "registers": f"record {WRITES % 'marker'} --user-regs=ax,di -I ./app rounds",
    "faults": "record -e minor-faults:u -c 1 -d -W ./app 0",
    "breakpoint": f"record {WRITES % 'counter'} ./app 0",
    "threads": "record -s -e syscalls:sys_enter_getppid sh -c './app 0; ./app 0; true'",
    "calls": "record -e syscalls:sys_enter_read ./app 0",
    "scheduler": "record -e sched:sched_switch,sched:sched_waking,sched:sched_stat_runtime ./app",
    "counts": "stat record -e task-clock,page-faults ./app",
}


def read_lines():
    recording = None
    for text in (SOURCES / "lines.txt").read_text().splitlines():
        if text.startswith("["):
            recording = text.strip("[]")
        elif text and not text.startswith("#"):
            yield Line(recording, text.removeprefix("! "), text.startswith("! "))


LINES = list(read_lines())


def write_branches(folder):
    """Few machines can record branches, so these are made up."""
    program = Program(folder / "branching")
    fields = USUAL & ~CALLCHAIN | BRANCH_STACK
    profile = Profile(program, Event("cycles", fields, type=0, branch_sample_type=1 << 3))
    profile.records = profile.records[1:]
    profile.features[15] = b""  # It says that there are branch stacks.
    mispredicted, predicted = 1, 2
    for count, calls in ((5, ["a leaf", "main a"]), (3, ["b leaf", "b b", "main b"])):
        words = [len(calls)]
        for number, call in enumerate(calls):
            flags = (predicted if number else mispredicted) | (number + 3) << 4
            words += [*map(program.address, call.split()), flags]
        profile.run("leaf", count, branches=words)
    profile.write(folder / "branches.data")


class Bench:
    """The program, the shared recordings, and the environment in which lines run."""

    def __init__(self, top, stack):
        self.top = top
        self.app = build_app(top)
        self.paths = {"perf": os.environ["PATH"], "hotline": link_as_perf(top / "bin")}
        group = stack.enter_context(control_group())
        # It runs as soon as it wakes, however busy the machine is.
        as_user = ("nice", "-n", "-20", "setpriv", f"--reuid={SERVER_USER}")
        server = stack.enter_context(background(*joining(group), *as_user, self.app, "serve"))
        (top / "passwd").write_text(f"server:x:{SERVER_USER}:0::/:\n")
        self.env = {
            "HOME": top,
            "LC_ALL": "C",
            "P": server.pid,
            "GROUP": group.name,
        }
        # `top` ends with its input, so this one stays open.
        self.input, kept_open = os.pipe()
        stack.callback(os.close, self.input)
        stack.callback(os.close, kept_open)

    def shell(self, program, command, folder, **options):
        """perf takes a pipe for its recording, so neither its input nor its output is one."""
        env = {**self.env, "PATH": self.paths[program]}
        if command.startswith("perf top"):
            options["stdin"] = self.input
        if " -u " in command:  # perf wants the user to have a name.
            command = f"unshare --mount sh -c 'mount --bind ~/passwd /etc/passwd && {command}'"
        with tempfile.TemporaryFile("w+", errors="replace") as output:
            result = run("bash", "-c", command, cwd=folder, env=env, stdout=output, **options)
            output.seek(0)
            result.stdout = output.read()
        return result

    def record(self, names):
        with background(self.app, "spin", stdout=subprocess.PIPE) as spinner:
            spinner.stdout.readline()
            self.env["SPIN"] = spinner.pid
            with ThreadPoolExecutor(len(RECORDINGS)) as pool:
                list(pool.map(self.record_one, names & set(RECORDINGS)))
            process = Process(spinner.pid)
        for name in names & set(TIMED):
            replace_samples(self.top / f"{name}.data", process)
        write_branches(self.top)
        # What else runs is beyond a test's control, and perf 6.1 overlooks sched_waking.
        switches = busy_machine().as_file().replace(b"sched_waking", b"sched_wakeup")
        (self.top / "switches.data").write_bytes(switches)

    def record_one(self, name):
        command = RECORDINGS[name].replace("record", f"record -o {name}.data", 1)
        self.shell("perf", f"perf {command}", self.top)

    def new_folder(self, **links):
        folder = Path(tempfile.mkdtemp(dir=self.top))
        (folder / "app").symlink_to(self.app)
        for name, recording in links.items():
            shutil.copy(self.top / f"{recording}.data", folder / f"{name}.data")
        return folder

    def understand(self, program, line):
        """What each command of the line means, up to the first that fails."""
        own = self.new_folder()
        others = {name: name for name in re.findall(r"\b([abc])\.data", line.text)}
        given = self.new_folder(perf=line.recording, **others)
        meanings, has_recorded = [], False
        for command in line.text.split(" && "):
            records = bool(re.match(r"perf (stat )?record", command))
            folders = [own] if records else [given]
            if has_recorded and not records and program == "hotline":
                folders.insert(0, own)
            has_recorded |= records
            for folder in folders:
                result = self.shell(program, command, folder, status=None)
                if result.returncode:
                    assert program != "perf", result.stderr
                    return [*meanings, Failure(result.returncode, result.stderr)]
            meanings.append(meaning(Outcome(command, folder, result.stdout, result.stderr)))
        return meanings

    def compare(self, line):
        """What Hotline and perf make of the line, in each attempt.

        Where a line measures, the two see different moments, and a pause of the machine can leave
        one of them with nothing to count. A difference between the programs shows every time.
        """
        measures = re.search(r"perf (record|top|stat(?! report))", line.text)
        attempts = []
        for _ in range(3 if measures and not line.differs else 1):
            ours, perfs = (self.understand(program, line) for program in ("hotline", "perf"))
            attempts.append((ours, perfs))
            if ours == perfs or isinstance(ours[-1], Failure):
                break
        return attempts


@pytest.fixture(scope="module")
def verdicts(request):
    """perf waits for a second after each recording, so the chosen lines run side by side."""
    need("perf", "setpriv")
    need_root()
    chosen = [
        item.callspec.params["line"]
        for item in request.session.items
        if getattr(item, "function", None) is test_line
    ]
    with contextlib.ExitStack() as stack:
        top = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hotline-test-")))
        top.chmod(0o755)
        bench = Bench(top, stack)
        bench.record({line.recording for line in chosen} | {"a", "b", "c"})
        pool = stack.enter_context(ThreadPoolExecutor(6))
        stack.callback(pool.shutdown, cancel_futures=True)
        yield {line: pool.submit(bench.compare, line) for line in chosen}


def test_the_manual_gives_the_share_of_lines_that_agree():
    agreeing = sum(not line.differs for line in LINES)
    assert agreeing >= 0.95 * len(LINES)
    manual = " ".join((ROOT / "docs/reference/from-perf.md").read_text().split())
    assert f"collects {len(LINES)} command lines" in manual
    assert f"On {agreeing} of them ({agreeing / len(LINES):.1%})" in manual


@pytest.mark.parametrize("line", LINES, ids=lambda line: f"{line.recording}: {line.text}")
def test_line(line, verdicts):
    *earlier, (ours, perfs) = verdicts[line].result()
    if earlier:
        warnings.warn(f"the two differed at first: {earlier}", stacklevel=1)
    if line.differs:
        assert ours != perfs, "the two agree now: remove the line's mark in lines.txt"
    else:
        assert ours == perfs
