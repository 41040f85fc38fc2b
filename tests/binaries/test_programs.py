"""Whole, named stacks from real runs of programs of each kind."""

import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from support import build_program, folded, hotline, in_order, need, rows, run, share
from support.binaries import PERF_RECORD, SOURCES, build

FLAGS = ("-e", "cpu-clock:u", "-F", "4000")


def stacks_of(*command):
    hotline("record", *FLAGS, *command)
    return folded()


def check_whole(stacks, *names):
    """Of the samples in the last function, all but a few strays have the others as callers."""
    inside = Counter({stack: count for stack, count in stacks.items() if names[-1] in stack})
    whole = sum(
        n for stack, n in inside.items() if stack[1] == names[0] and in_order(stack, *names)
    )
    assert whole >= max(20, 0.99 * inside.total() - 3), stacks.most_common(3)


@pytest.mark.parametrize(
    "flags",
    [
        "-fuse-ld=gold -no-pie",
        "-fuse-ld=lld",
        "-fuse-ld=mold",
        "-static -Wl,--no-eh-frame-hdr",
        "-static-pie",
        "-g -gz -fno-asynchronous-unwind-tables",
        "-fno-omit-frame-pointer -fno-asynchronous-unwind-tables -O0",
        '-no-pie -DHOT_SECTION=".far" -Wl,--section-start=.far=0x10000000',
    ],
)
def test_layouts(flags):
    check_whole(stacks_of(build("program", *flags.split())), "_start", "main", "outer", "hot")


def test_debug_frame_in_the_debug_file():
    program = build("program", "-g", "-fno-asynchronous-unwind-tables")
    run("objcopy", "--only-keep-debug", program, "kept")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=kept", program)
    check_whole(stacks_of(program), "_start", "main", "outer", "hot")


def test_program_without_section_headers():
    need("llvm-objcopy")
    program = build("program")
    run("llvm-objcopy", "--strip-sections", program)
    stacks = stacks_of(program)
    assert share(stacks, lambda stack: "__libc_start_main" in stack and stack[1] != "[cut]") > 0.8


@pytest.mark.parametrize("recorder", ["hotline", "perf"])
def test_libraries_that_take_turns_at_one_address(recorder):
    libraries = [build(f"lib{name}.so", "-shared", "-fPIC", f"-DHOT=hot_{name}") for name in "ab"]
    command = (*FLAGS, build("loader", source="loader.c"), *libraries)
    need("perf")
    result = run(*PERF_RECORD, *command) if recorder == "perf" else hotline("record", *command)
    first, second = result.stdout.split()
    assert first == second
    hot = {(row["dso"], row["sym"]) for row in rows() if row["sym"] in ("hot_a", "hot_b")}
    assert hot == {("liba.so", "hot_a"), ("libb.so", "hot_b")}


@pytest.mark.once
@pytest.mark.parametrize("mangling", [[], ["-C", "symbol-mangling-version=v0"]])
def test_rust(mangling):
    # rustup's launcher finds no compiler under the test's own HOME.
    rustc = shutil.which("/usr/bin/rustc") or "rustc"
    program = build_program(
        "program", "-O", "-g", *mangling, SOURCES / "program.rs", compiler=rustc
    )
    stacks = stacks_of(program)
    mixer = "<program::engine::Mixer>" if mangling else "program::engine::Mixer"
    check_whole(stacks, "_start", "program::main", f"{mixer}::hot")
    assert share(stacks, lambda stack: in_order(stack, f"{mixer}::hot", f"{mixer}::mix")) > 0.1


@pytest.mark.once
def test_files_of_perf_inject():
    need("perf", "node")
    Path("app.js").write_text(
        "function spin(n) {\n"
        "  let x = 1; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }\n"
        "for (let round = 0; round < 200; round++) spin(1e6);\n"
    )
    run(*PERF_RECORD, "-k1", *FLAGS, "node", "--perf-prof", "app.js")
    run("perf", "--buildid-dir", "cache", "inject", "--jit", "-i", "perf.data", "-o", "jit.data")
    for dump in Path().glob("jit-*.dump"):
        dump.unlink()
    top = rows("jit.data", "-s", "dso,sym,srcline")[0]
    assert top["dso"].startswith("jitted-") and "spin" in top["sym"], top
    # V8 spoils the file name in its dump, so only the line is of use.
    assert top["srcline"].rsplit(":", 1)[1] in ("1", "2", "3"), top


@pytest.mark.once
def test_go(tmp_path, monkeypatch):
    need("go")
    # Preemption by signal runs on a stack of its own, the more often the busier the machine is.
    monkeypatch.setenv("GODEBUG", "asyncpreemptoff=1")
    shutil.copy(SOURCES / "program.go", ".")
    environment = {"GOCACHE": tmp_path / "cache", "CGO_ENABLED": 0, "GOFLAGS": "-buildvcs=false"}
    run("go", "build", "-o", "program", "program.go", env=environment)
    path = ("runtime.main", "main.main", "main.outer", "main.hot")
    stacks = stacks_of("./program")
    check_whole(stacks, "runtime.goexit.abi0", *path)
    assert share(stacks, lambda stack: in_order(stack, "main.hot", "main.mix")) > 0.1

    os.remove("program")
    run("go", "build", "-ldflags=-s -w", "-o", "program", "program.go", env=environment)
    check_whole(stacks_of("./program"), "runtime.goexit", *path)

    shutil.copy(SOURCES / "switches.go", ".")
    run("go", "build", "-ldflags=-s -w", "-o", "switches", "switches.go", env=environment)
    stacks = stacks_of("./switches")
    check_whole(stacks, "runtime.goexit", "main.main", "main.descend")
    for caller, callee in ("main.readClock", "time.now"), ("main.traceSelf", "runtime.systemstack"):
        whole = share(
            stacks,
            lambda stack, path=(caller, callee): in_order(stack, "runtime.goexit", *path),
            among=lambda stack, callee=callee: callee in stack[:-1],
        )
        assert whole > 0.8, stacks.most_common(3)


def test_musl():
    need("musl-gcc")
    flags = "-O2", "-fno-optimize-sibling-calls", SOURCES / "callbacks.c"
    run("musl-gcc", *flags, "-static", "-o", "static")
    stacks = stacks_of("./static")
    check_whole(stacks, "_start", "main", "raise", "in_handler")
    check_whole(stacks, "__clone", "in_thread")
    assert share(stacks, lambda stack: "[cut]" in stack) < 0.02

    # The shared library is stripped, so its functions' entries are unknown.
    run("musl-gcc", *flags, "-o", "dynamic")
    stacks = stacks_of("./dynamic")
    assert share(stacks, lambda stack: stack[2:3] in (("main",), ("in_thread",))) > 0.9
    assert share(stacks, lambda stack: "[cut]" in stack) < 0.05
