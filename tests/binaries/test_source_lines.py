"""Inlined functions and lines, against llvm-symbolizer."""

import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from support import hotline, need, report, run
from support.binaries import (
    PERF_RECORD,
    UNKNOWN,
    build,
    by_id,
    code_addresses,
    code_segments,
    frames_at,
    functions,
    llvm_frames,
    recording_of,
    same_frames,
    sampled_frames,
    script_stacks,
)


def function_names(stacks):
    return {tuple(frame.function for frame in frames) for frames in stacks}


def check_against_llvm(program, change=lambda: None, reference=None):
    """Compares every byte of code. `change` runs after llvm-symbolizer has had its turn."""
    addresses = code_addresses(program)
    expected = llvm_frames(reference or program, addresses)
    change()
    found = frames_at(program, addresses)
    assert ("rotate", "mix", "hot") in function_names(found)
    pairs = zip(found, expected, strict=True)
    assert [pair for pair in pairs if not same_frames(*pair) and pair[1][0].line] == []


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-gdwarf-4"),
        ("gcc", "-gdwarf-5"),
        ("gcc", "-g -gz=zlib"),
        ("gcc", "-g -flto"),
        ("gcc", "-g -ffunction-sections -Wl,--gc-sections -fuse-ld=gold"),
        ("gcc", "-gdwarf-4 -gsplit-dwarf"),
        ("gcc", "-gdwarf-5 -gsplit-dwarf"),
        ("gcc", "-gdwarf-2"),
        ("gcc", "-g -gdwarf64"),
        ("clang", "-gdwarf-4 -gsplit-dwarf -fsplit-dwarf-inlining"),
        ("clang", "-gdwarf-4"),
        ("clang", "-gdwarf-5 -fuse-ld=lld"),
    ],
)
def test_forms_of_dwarf(compiler, flags):
    program = build("program", *flags.split(), compiler=compiler)
    # llvm-symbolizer 14 misreads the ranges in split units.
    unsplit = [flag for flag in flags.split() if "split" not in flag]
    reference = build("reference", *unsplit, compiler=compiler) if "split" in flags else None
    check_against_llvm(program, lambda: run("objcopy", "-R", ".debug_aranges", program), reference)


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_lines_of_a_dropped_function_do_not_cover_live_code(linker):
    Path("unused.h").write_text(
        "volatile int v;\nvoid unused(void) {\n" + "v += v;\n" * 600 + "}\n"
    )
    flags = ("-include", "unused.h", "-ffunction-sections", "-Wl,--gc-sections")
    program = build("program", "-g", f"-fuse-ld={linker}", *flags)
    found = frames_at(program, code_addresses(program))
    assert {Path(f.file).name for frames in found for f in frames if f.file} == {"program.c"}


@pytest.mark.parametrize("method", ["zstd", "zlib-gnu"])
def test_compressed_sections(method):
    program = build("program", "-g")
    check_against_llvm(
        program, lambda: run("objcopy", f"--compress-debug-sections={method}", program)
    )


def build_split(compiler, version):
    """Also builds the same code as `unsplit`, since llvm-symbolizer 14 misreads split ranges."""
    Path("other.c").write_text("int other(int x) { return x * 3; }\n")
    for output, split in [("unsplit", []), ("program", ["-gsplit-dwarf"])]:
        build("unit.o", "-c", f"-gdwarf-{version}", *split, compiler=compiler)
        run(compiler, "-c", f"-gdwarf-{version}", *split, "other.c")
        run(compiler, "other.o", "unit.o", "-o", output)
    return Path("program").absolute()


@pytest.mark.parametrize("compiler, version", [("gcc", 4), ("clang", 4), ("clang", 5)])
def test_dwarf_package(compiler, version):
    need("llvm-dwp")
    program = build_split(compiler, version)

    def pack():
        run("llvm-dwp", "other.dwo", "unit.dwo", "-o", "program.dwp")
        os.remove("other.dwo")
        os.remove("unit.dwo")

    check_against_llvm(program, pack, "unsplit")


def test_dwo_file_compressed_with_zstd():
    program = build_split("clang", 5)
    check_against_llvm(
        program, lambda: run("objcopy", "--compress-debug-sections=zstd", "unit.dwo"), "unsplit"
    )


@pytest.mark.parametrize("spoil", [os.mkfifo, lambda path: shutil.copy("other.dwo", path)])
def test_without_its_dwo_file_a_unit_has_only_lines(spoil):
    program = build_split("gcc", 5)
    os.remove("unit.dwo")
    spoil("unit.dwo")
    data = recording_of(program, [functions(program)["hot"].address]).write()
    ((frame,),) = sampled_frames(data)
    assert frame.function == "hot" and frame.file.endswith("program.c")
    assert ".dwo" in script_stacks(data)[1]


def test_dwz():
    need("dwz")
    program = build("program", "-g")
    twin = build("twin", "-g", "-DHOT=twin")
    check_against_llvm(program, lambda: run("dwz", "-m", "shared.debug", program.name, twin.name))
    os.remove("shared.debug")
    assert "shared.debug" in script_stacks()[1]


def test_damaged_section_leaves_the_names():
    program = build("program", "-g", "-gz=zlib")
    address = functions(program)["hot"].address
    contents = bytearray(program.read_bytes())
    stream = contents.index(b"\x78\x9c", contents.index(b"GCC: ("))
    contents[stream : stream + 600] = bytes(600)
    program.write_bytes(contents)
    stacks, errors = script_stacks(recording_of(program, [address]).write())
    assert stacks[0][0][2] == [("hot", None, 0)] and "damaged" in errors


def test_sort_by_line_and_file():
    program = build("program", "-g")
    hot = functions(program)["hot"]
    addresses = range(hot.address, hot.address + hot.size)
    expected = Counter(f"program.c:{frames[0].line}" for frames in llvm_frames(program, addresses))
    data = recording_of(program, addresses).write()
    by_line = report(data, "-s", "srcline")["events"][0]["rows"]
    assert {Path(row["srcline"]).name: row["samples"] for row in by_line} == expected
    (by_file,) = report(data, "-s", "srcfile")["events"][0]["rows"]
    assert by_file["srcfile"].endswith("program.c")


def disagreements(program, ours, debug_file=None):
    """Where `ours`, frames by address, are not llvm-symbolizer's: both, outermost first."""
    symbols = functions(debug_file or program)
    aliases = {(symbol, name.split(".")[0]) for name, symbol in symbols.items()}
    found = {}
    for (at, frames), theirs in zip(ours.items(), llvm_frames(program, ours), strict=True):
        # It only guesses at what has no DWARF, such as PLT stubs and the start files.
        if not any(frame.line for frame in frames + theirs):
            continue
        # DWARF calls "f.cold" just "f", and identical functions share code under several names.
        name, stem = frames[-1].function, theirs[-1].function.split(".")[0]
        if stem == UNKNOWN or (symbols.get(name), stem) in aliases:
            theirs[-1] = theirs[-1]._replace(function=name)
        if not same_frames(frames, theirs):
            found[at] = (frames[::-1], theirs[::-1])
    return found


def check_agreement(data, program, debug_file=None):
    """Of the samples in `program`, 99.9% have all frames of their stack as llvm-symbolizer's."""
    segments = code_segments(program)
    ours, samples = {}, []
    for stack in script_stacks(data)[0]:
        addresses = []
        for offset, image, frames in stack:
            if image == str(program):
                segment = next(s for s in segments if 0 <= offset - s.offset < s.size)
                addresses.append(offset - segment.offset + segment.address)
                ours[addresses[-1]] = frames
        samples += [addresses] if addresses else []
    assert len(samples) > 300 and max(map(len, ours.values())) > 3
    differing = disagreements(program, ours, debug_file)
    wrong = sum(any(at in differing for at in sample) for sample in samples)
    assert wrong <= 0.001 * len(samples), list(differing.items())[:3]


def record_stacks(*command):
    need("perf")
    run(*PERF_RECORD, "-e", "cpu-clock:u", "-F", "8000", "--call-graph", "dwarf,4096",
        "-m", "1024", *command)  # fmt: skip
    return "perf.data"


@pytest.mark.once
def test_cpython():
    need("python3.11-dbg")
    work = (
        "import json, re\n"
        "for _ in range(120):\n"
        "    text = json.dumps({str(n): [n / 7, n ** 9] for n in range(300)})\n"
        "    sorted(re.findall('[0-9]+', text), key=int), compile(text, '', 'eval')\n"
    )
    python = Path("/usr/bin/python3.11")
    debug_file = by_id("/usr/lib/debug", python, ".debug")
    check_agreement(record_stacks(python, "-c", work), python, debug_file)


@pytest.mark.threads
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_templates(compiler):
    program = build("program", "-g", source="templates.cc", compiler=compiler)
    check_agreement(record_stacks(program), program)

    data = recording_of(program, code_addresses(program, step=23)).write()
    names = {frame.function for frames in sampled_frames(data) for frame in frames}
    assert {"shop::(anonymous namespace)::Dice::roll", "shop::Ledger<int>::add"} <= names
    outputs = [hotline("script", "-F", "+srcline", "--jobs", jobs).stdout for jobs in (1, 8)]
    assert outputs[0] == outputs[1]
