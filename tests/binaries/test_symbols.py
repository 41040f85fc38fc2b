"""Which name an address gets."""

import re
from pathlib import Path

import pytest

from support import build_program, need, report, run
from support.binaries import (
    UNKNOWN,
    assemble,
    build,
    function,
    functions,
    names_at,
    recording_of,
    sampled_names,
)

LINKERS = ["bfd", "gold", "lld", "mold"]


@pytest.mark.nodwarf
@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("kind", ["-pie", "-no-pie", "-static"])
def test_both_ends_of_each_function_in_every_layout(linker, kind):
    need(f"ld.{linker}")
    program = build("program", f"-fuse-ld={linker}", kind)
    symbols = functions(program)
    names = ["main", "outer", "hot", "has_time_left", "_start"]
    ends = [symbols[name].address + symbols[name].size - 1 for name in names]
    assert names_at(program, [symbols[name].address for name in names] + ends) == names * 2


def test_sizes_labels_and_nesting():
    library = assemble(
        function("whole", 32) + ".skip 8\n" + function("inner", 8) + ".skip 32\n"
        "label:\n.skip 16\n" + function("last", 4) + ".skip 4\n"
        "tail:\n.skip 4\n.section .more,\"ax\"\n.skip 16\n"
    )  # fmt: skip
    expected = {
        0: "whole", 8: "inner", 15: "inner", 16: "whole", 31: "whole", 32: UNKNOWN, 39: UNKNOWN,
        40: "label", 55: "label", 56: "last", 63: "tail", 64: UNKNOWN,
    }  # fmt: skip
    start = functions(library)["whole"].address
    assert names_at(library, [start + at for at in expected]) == list(expected.values())


def test_aliases_are_chosen_as_perf_does():
    groups = {
        "strong": [("weak_but_long", "weak"), ("strong", "local")],
        "__global": [("local", "local"), ("__global", "globl")],
        "plain": [("__underscored", "globl"), ("plain", "globl")],
        "longer": [("long", "globl"), ("longer", "globl")],
    }
    library = assemble(
        "".join(
            "".join(function(name, 8, binding) for name, binding in group) + ".skip 8\n"
            for group in groups.values()
        )
    )
    symbols = functions(library)
    assert names_at(library, [symbols[name].address for name in groups]) == list(groups)


def test_demangling():
    long_name = "n" * 1500
    expected = {
        "_ZN2ns3BoxIiE3getEv": "ns::Box<int>::get",
        "_ZN2ns4workEi.cold": "ns::work",
        "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
        "_RNvNtCs1234_5crate6module8function": "crate::module::function",
        f"_ZN2ns{len(long_name)}{long_name}Ev": f"ns::{long_name}",
        "_Znonsense": "_Znonsense",
        "camlStdlib__List__map_233": "Stdlib.List.map_233",
        "camlMain__$2b$2b$2b_84": "Main.+++_84",
        "camlMain.add_270": "Main.add_270",
        "camlMain$add_271": "Main.add_271",
        "camlMain$$$2b_272": "Main.+_272",
        "caml_call_gc": "caml_call_gc",
        "camlCase": "camlCase",
        "_D6shapes3Box5grindMFlZl": "shapes.Box.grind",
        "_D3app4mainFZ5innerMFNaNbiZv": "app.main.inner",
        "_D3app__T5twiceTiVii2ZQnFNaNbNiNfiZi": "app.twice!(...).twice",
        "_DTi16_D6shapes3Box5grindMFlZl": "shapes.Box.grind (thunk)",
        "_D3app9cut_sho": "_D3app9cut_sho",
        "_D1aF" + "S1aF" * 1000: "_D1aF" + "S1aF" * 1000,
        "__solver_MOD_relax": "solver::relax",
        "_QMsolverFrelaxPinner": "solver::relax::inner",
        "__libc_start": "__libc_start",
    }
    library = assemble("".join(function(name, 4) + ".skip 4\n" for name in expected))
    symbols = functions(library)
    addresses = [symbols[name].address for name in expected]
    assert names_at(library, addresses) == list(expected.values())


@pytest.mark.once
@pytest.mark.parametrize(
    ("compiler", "source", "text", "expected"),
    [
        ("ocamlopt", "sums.ml", "let ( +++ ) a b = a + b", r"Sums\.\+\+\+_\d+"),
        ("gdc", "shapes.d", "struct Box { void grind() {} } void main() {}", r"shapes\.Box\.grind"),
        (
            "gfortran",
            "solver.f90",
            "module solver\ncontains\nsubroutine relax\nend\nend\nend",
            "solver::relax",
        ),
    ],
)
def test_names_from_other_compilers(compiler, source, text, expected):
    Path(source).write_text(text + "\n")
    program = build_program("program", source, compiler=compiler)
    names = names_at(program, [symbol.address for symbol in functions(program).values()])
    assert any(re.fullmatch(expected, name) for name in names)


@pytest.mark.parametrize("target", ["aarch64", "powerpc64", "powerpc", "i386", "thumbv7"])
def test_other_cpus_classes_and_byte_orders(target):
    need("ld.lld")
    text = function("first", 8) + ".skip 8\n" + function("second", 8) + ".skip 8\n"
    library = assemble(text, f"--target={target}-linux-gnu", "-fuse-ld=lld", compiler="clang")
    start = functions(library)["first"].address & ~1
    assert names_at(library, [start, start + 7, start + 8]) == ["first", "first", "second"]


def stubs_called(program, caller):
    listing = run("objdump", "-d", f"--disassemble={caller}", program).stdout
    calls = re.findall(r"(?:call|jmp) +([0-9a-f]+) <(.*)>", listing)
    own = {symbol.address for symbol in functions(program).values() if symbol.size > 16}
    return [
        int(address, 16)
        for address, name in calls
        if not name.startswith(caller) and name != "has_time_left" and int(address, 16) not in own
    ]


@pytest.mark.parametrize(
    "flags",
    [
        *(f"-fuse-ld={linker}" for linker in LINKERS),
        "-Wl,-z,now",
        "-Wl,-z,ibtplt",
        "-fuse-ld=lld -Wl,-z,force-ibt",
        "-fuse-ld=mold -Wl,-z,now",
    ],
)
def test_plt_stubs(flags):
    program = build("program", *flags.split())
    stubs = stubs_called(program, "outer")
    assert names_at(program, stubs) == ["strlen@plt", "clock@plt"]
    assert names_at(program, [stub + 5 for stub in stubs]) == ["strlen@plt", "clock@plt"]


def test_stub_in_plt_got():
    program = build("program")
    listing = run("objdump", "-d", "-j", ".plt.got", program).stdout
    address = int(re.search(r"(\w+) <__cxa_finalize@plt>:", listing)[1], 16)
    assert names_at(program, [address]) == ["__cxa_finalize@plt"]


@pytest.mark.parametrize("linker", LINKERS)
def test_stub_of_an_indirect_function(linker):
    program = build("program", "-static", f"-fuse-ld={linker}")
    assert "strlen@plt" in names_at(program, stubs_called(program, "outer"))


def test_stripped_program_keeps_its_exports_and_says_what_is_missing():
    program = build("program", "-rdynamic")
    symbols = functions(program)
    run("strip", program)
    data = recording_of(program, [symbols["hot"].address, symbols["has_time_left"].address]).write()
    assert sampled_names(data) == ["hot", UNKNOWN]
    data = recording_of(program, [symbols["has_time_left"].address]).write()
    (warning,) = report(data)["warnings"]
    assert all(part in warning for part in (str(program), "stripped", "DEBUGINFOD_URLS"))
