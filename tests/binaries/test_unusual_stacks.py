"""Stacks through assembly, fibers and Go's runtime are whole and exact, or are marked as cut."""

import shutil
from pathlib import Path

import pytest

from support import build_program, folded, hotline, in_order, need, run, share
from support.binaries import SOURCES, build
from support.runtimes import PREFIX, installed


def stacks_of(*command):
    hotline("record", "-e", "cpu-clock:u", "-F", "4000", *command)
    return folded("perf.data", "--no-inline")


def is_whole(stack):
    return "[cut]" not in stack


def share_within(stacks, function, test):
    return share(stacks, test, among=lambda stack: function in stack)


@pytest.mark.parametrize("flag", ["-fno-omit-frame-pointer", "-fomit-frame-pointer"])
def test_assembly_without_unwind_data(flag):
    stacks = stacks_of(build("program", "-O1", flag, source="assembly.c"))
    leaves = ("bare", "pushes", "has_frame", "aligns_by_register", "aligns_by_slot", "keeps_size")
    for path in (*((leaf,) for leaf in leaves), ("calls_helper", "helper")):
        ending = ("main", "direct_caller", *path)
        exact = share_within(
            stacks, path[-1], lambda s, ending=ending: is_whole(s) and s[-len(ending) :] == ending
        )
        assert exact > 0.98, (path, stacks.most_common(8))


def test_stripped_assembly_skips_no_caller():
    program = build("program", "-O1", "-fno-omit-frame-pointer", "-rdynamic", source="assembly.c")
    run("strip", program)
    stacks = stacks_of(program)
    in_assembly = share(
        stacks,
        lambda stack: is_whole(stack) and in_order(stack, "main", "direct_caller"),
        among=lambda stack: stack[-1] == "[program]",
    )
    assert in_assembly > 0.98, stacks.most_common(8)


@pytest.mark.once
@pytest.mark.parametrize("algorithm", ["sha512", "sha256", "sha1"])
def test_the_assembly_of_openssl(algorithm):
    script = f"import hashlib\nfor _ in range(100): hashlib.{algorithm}(bytes(1 << 20)).digest()"
    stacks = stacks_of("--no-jit", "/usr/bin/python3", "-c", script)
    whole = share(stacks, is_whole, among=lambda stack: "libcrypto" in stack[-1])
    assert whole > 0.95, stacks.most_common(3)


@pytest.mark.once
def test_the_assembly_of_gmp():
    Path("gmp.c").write_text(
        "#include <gmp.h>\n"
        "int main(void) {\n"
        "    mpz_t n;\n"
        "    mpz_init(n);\n"
        "    for (int i = 0; i < 4000; i++) mpz_fac_ui(n, 3000);\n"
        "}\n"
    )
    stacks = stacks_of(build_program("program", "gmp.c", "-lgmp"))
    whole = share(
        stacks,
        lambda stack: is_whole(stack) and in_order(stack, "main", "__gmpz_fac_ui"),
        among=lambda stack: stack[-1].startswith("__gmpn_"),
    )
    assert whole > 0.95, stacks.most_common(3)


@pytest.mark.once
def test_the_entry_of_a_fiber_is_a_root():
    stacks = stacks_of(
        build("program", "-O1", "-lboost_context", source="fibers.cc", compiler="g++")
    )
    for entry in ("in_ucontext", "in_boost"):
        assert share_within(stacks, entry, lambda s: is_whole(s) and "main" not in s) > 0.98


def test_a_frame_that_is_larger_than_the_kernels_copy():
    Path("wide.c").write_text(
        "__attribute__((noinline)) void leaf(void) {\n"
        "    for (volatile int i = 0; i < 1 << 28; i++);\n"
        "}\n"
        "__attribute__((noinline)) int wide(void) {\n"
        "    volatile char bytes[70000];\n"
        "    for (int i = 0; i < 70000; i++) bytes[i] = 0;\n"
        "    leaf();\n"
        "    return bytes[9];\n"
        "}\n"
        "int main(void) { return 2 * wide(); }\n"
    )
    hotline("record", build_program("program", "-O1", "wide.c"))
    whole = share_within(folded(), "leaf", lambda s: in_order(s, "_start", "main", "wide", "leaf"))
    assert whole > 0.9


def check_go(go, *flags):
    shutil.copy(SOURCES / "with_c.go", ".")
    environment = {"GOCACHE": PREFIX.parent / "go-build", "CGO_ENABLED": 1, "CC": "gcc"}
    for stripping in ("-ldflags=", "-ldflags=-s -w"):
        run(go, "build", *flags, stripping, "-o", "program", "with_c.go", env=environment)
        stacks = stacks_of("./program")

        def reaches(*names):
            return lambda s: s[1].startswith("runtime.goexit") and in_order(s, "main.main", *names)

        def part(prefix, test, stacks=stacks):
            return share(stacks, test, among=lambda s: any(f.startswith(prefix) for f in s[:-1]))

        assert part("runtime.asmcgocall", reaches("main.callC")) > 0.8
        assert part("runtime.callers.func1", reaches("main.traceSelf")) > 0.8
        assert part("time.now", reaches("time.Now")) > 0.8
        # The goroutine, or the C code that called back, is on a stack that was not copied.
        assert part("runtime.newstack", is_whole) == 0
        assert part("runtime.cgocallbackg", is_whole) == 0


@pytest.mark.once
@pytest.mark.runtimes
def test_current_go_with_c():
    check_go(installed("go"))


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("version", "mode"), [("system", "exe"), ("system", "pie"), ("current", "pie")]
)
def test_other_builds_of_go_with_c(version, mode):
    need("go")
    check_go("go" if version == "system" else installed("go"), f"-buildmode={mode}")
