"""Recordings with exactly known contents, of a real program that is never run."""

import os
from pathlib import Path

from support import build_program, run
from support.perfdata import USER, Event, Recording

START, TEXT, SIZE = 0x400000, 0x401000, 0x100
HOSTILE = b'</script><b x="y">&\x1b[2J;\n\xff\xfe'


class Program:
    """Function N takes 256 bytes; its halves are lines 10N+1 and 10N+2 of app.c."""

    def __init__(self, path, names=("main", "a", "b", "c", "leaf")):
        self.names = list(names)
        source = ['.file 1 "app.c"', ".text", ".globl f0"]
        for n in range(len(self.names)):
            source += [f".type f{n},@function", f"f{n}:"]
            for half in (1, 2):
                source += [f".loc 1 {10 * n + half}", "nop", f".fill {SIZE // 2 - 1},1,0x90"]
            source += [f".size f{n},{SIZE}"]
        Path(f"{path}.s").write_text("\n".join(source) + "\n")
        self.build_id = bytes(range(19)) + bytes([len(self.names) % 256])
        flags = f"-Wl,-e,f0,-Ttext={TEXT:#x},--build-id=0x{self.build_id.hex()}"
        self.path = build_program(path, "-g", "-nostdlib", "-static", flags, f"{path}.s")
        renames = [f"--redefine-sym=f{n}={os.fsdecode(name)}" for n, name in enumerate(self.names)]
        run("objcopy", *renames, self.path)

    def address(self, name):
        return TEXT + SIZE * self.names.index(name) + 8


class Profile(Recording):
    """Stacks are lists of names, or strings of them, outermost first."""

    def __init__(self, program, *events):
        super().__init__(*(events or [Event()]))
        self.program = program
        self.time = 10**9
        self.embed(1, (1).to_bytes(4, "little"))  # The chains say whether they are cut.
        self.start(7, "app")

    def start(self, pid, comm):
        self.comm(pid, comm)
        path, build_id = self.program.path, self.program.build_id
        self.mmap(pid, TEXT, 0x100000, path, offset=TEXT - START, build_id=build_id)

    def run(self, stack, count=1, pid=7, cut=False, second_half=False, **fields):
        names = stack.split() if isinstance(stack, str) else stack
        chain = [self.program.address(name) for name in reversed(names)]
        chain[0] += SIZE // 2 * second_half
        fields.setdefault("period", 10**6)
        for _ in range(count):
            self.sample(pid, chain[0], self.time, chain=[USER, *chain] + [USER] * cut, **fields)
            self.time += 10**6
        return self


def usual_profile(program):
    """100 samples, one each millisecond from second 1."""
    profile = Profile(program)
    profile.comm(7, "worker", tid=8)
    profile.start(9, "other")
    profile.run("main a leaf", 40).run("main a leaf", 10, second_half=True)
    profile.run("main b b b leaf", 20, tid=8, cpu=1).run("main b", 15)
    return profile.run("main c", 10, pid=9).run("c leaf", 5, cut=True)
