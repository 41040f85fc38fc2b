"""The JDKs and the workloads of tests/java."""

import contextlib
import shutil
import subprocess
from pathlib import Path

from support import BUILD, ROOT, background, in_order, need, share

AGENT = BUILD / "agents" / "jvm" / "libhotline-jvm.so"
SOURCES = ROOT / "tests" / "java"

# Keeps Hot's callers as frames of their own, and has each method compiled before it runs on.
HOT_FLAGS = (
    "-Xbatch",
    "-XX:CompileCommand=quiet",
    *(f"-XX:CompileCommand=dontinline,Hot::{name}" for name in ("hot", "middle", "outer")),
)


def system_jdk():
    need("javac")
    return Path(shutil.which("javac")).resolve().parents[1]


def whole_share(stacks):
    """Of the samples in Hot.hot, those that have its callers and reach the thread's start."""
    chain = ("start_thread", "call_stub", "Hot.outer", "Hot.middle", "Hot.hot")
    return share(
        stacks,
        lambda stack: in_order(stack, *chain) and "[cut]" not in stack,
        lambda stack: "Hot.hot" in stack,
    )


class HotServer:
    """Hot, working only when asked."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        self.started = False

    def wait_for_start(self):
        assert self.started or self.process.stdout.readline() == "ready\n"
        self.started = True

    def ask(self, request):
        self.wait_for_start()
        print(request, end="", file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"

    def work(self):
        self.ask("w")

    def compile_something_new(self):
        self.ask("n")

    def end(self):
        """It must end well, and have printed nothing else, such as its threads."""
        self.process.stdin.close()
        assert self.process.stdout.read() == ""
        assert self.process.wait(60) == 0


@contextlib.contextmanager
def serving_hot(*command, started=True, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with background(*command, *HOT_FLAGS, "Hot", **pipes, **options) as process:
        server = HotServer(process)
        if started:
            server.wait_for_start()
        yield server
