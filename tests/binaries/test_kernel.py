"""Names in the kernel and its modules."""

import os
from collections import Counter
from pathlib import Path

import pytest

from support import absent, hotline, need, need_root, report, rows, run
from support.binaries import (
    PERF_RECORD,
    UNKNOWN,
    build,
    build_id,
    functions,
    sampled_frames,
    sampled_names,
)
from support.perfdata import Recording

TEXT = 0xFFFFFFFF81000000
MODULE = 0xFFFFFFFFC0000000
KALLSYMS = f"""\
0000000000000000 A fixed_percpu_data
{TEXT:x} T _text
{TEXT + 0x100:x} t early_alias
{TEXT + 0x100:x} T schedule
{TEXT + 0x200:x} T _etext
{TEXT + 0x9000:x} D jiffies
{MODULE + 0x40:x} t second\t[snd_hda]
{MODULE:x} t first\t[snd_hda]
{MODULE + 0x1000:x} t elsewhere\t[other]
"""
READ_ZEROS = ("dd", "if=/dev/zero", "of=/dev/null", "bs=512", "count=200000", "status=none")


def kernel_recording(start, addresses, identity=b"\1" * 20):
    data = Recording()
    data.build_id("[kernel.kallsyms]", identity, kernel=True)
    data.mmap(-1, start, 0x100000, "[kernel.kallsyms]_text", offset=start)
    data.mmap(-1, MODULE, 0x1000, "/lib/modules/6.1/snd-hda.ko.xz")
    for time, address in enumerate(addresses, 1):
        data.sample(1, address, time)
    Path("kallsyms").write_text(KALLSYMS)
    return data.write()


def test_given_kallsyms():
    data = kernel_recording(TEXT, [TEXT + 0x1FF, TEXT + 0x200, MODULE + 0x3F, MODULE + 0x40])
    assert sampled_names(data, "--kallsyms", "kallsyms") == ["schedule", UNKNOWN, "first", "second"]
    assert {row["dso"] for row in rows(data)} == {"[kernel.kallsyms]", "[snd_hda]"}


@pytest.mark.parametrize(
    ("start", "line_end"), [("", "\r\n"), ("", "  \n"), ("", "\t \r\n"), ("\ufeff", "\n\n")]
)
def test_kallsyms_as_an_editor_saves_it(start, line_end):
    data = kernel_recording(TEXT, [TEXT + 0x1FF, TEXT + 0x200, MODULE + 0x3F, MODULE + 0x40])
    lines = KALLSYMS.splitlines()[1:]
    Path("kallsyms").write_bytes((start + line_end.join(lines)).encode())
    assert sampled_names(data, "--kallsyms", "kallsyms") == ["schedule", UNKNOWN, "first", "second"]


def test_kallsyms_of_another_boot_names_the_kernel_but_no_module():
    moved = TEXT + 0x2400000
    data = kernel_recording(moved, [moved + 0x100, MODULE])
    assert sampled_names(data, "--kallsyms", "kallsyms") == ["schedule", UNKNOWN]


def test_kallsyms_in_perfs_cache():
    data = kernel_recording(TEXT, [TEXT + 0x100, MODULE])
    entry = Path(".debug/.build-id/01/" + "01" * 19)
    entry.mkdir(parents=True)
    Path("kallsyms").rename(entry / "kallsyms")
    assert sampled_names(data) == ["schedule", UNKNOWN]


def test_another_kernel_gets_no_names_from_this_one():
    data = kernel_recording(TEXT, [TEXT + 0x12345])
    assert sampled_names(data) == [UNKNOWN]
    assert "--kallsyms" in report(data)["warnings"][0]


@pytest.mark.parametrize("text", [None, "", "0000000000000000 T _text\n"])
def test_useless_kallsyms_is_reported(text):
    data = kernel_recording(TEXT, [TEXT])
    if text is not None:
        Path("useless").write_text(text)
    assert any("useless" in line for line in report(data, "--kallsyms", "useless")["warnings"])


def test_kallsyms_past_the_limit_is_refused():
    data = kernel_recording(TEXT, [TEXT + 0x100])
    os.truncate("kallsyms", (256 << 20) + 1)
    assert sampled_names(data, "--kallsyms", "kallsyms") == [UNKNOWN]
    assert "larger than 256 MB" in str(report(data, "--kallsyms", "kallsyms")["warnings"])


def test_vmlinux_is_relocated_and_checked():
    vmlinux = build("vmlinux", "-g", "-no-pie", "-Wl,--defsym=_text=main")
    symbols = functions(vmlinux)
    hot = TEXT + symbols["hot"].address - symbols["main"].address
    data = kernel_recording(TEXT, [hot], bytes.fromhex(build_id(vmlinux)))
    (frames,) = sampled_frames(data, "--vmlinux", vmlinux)
    assert frames[-1].function == "hot" and frames[-1].file.endswith("program.c")

    data = kernel_recording(TEXT, [hot])
    assert sampled_names(data, "--vmlinux", vmlinux) == [UNKNOWN]
    assert any("build id" in line for line in report(data, "--vmlinux", vmlinux)["warnings"])


def test_bpf_program():
    data = Recording()
    data.add_side(17, data.pack("QIHH", MODULE, 64, 1, 0) + b"bpf_prog_1_drop\0", 0, misc=0)
    data.sample(1, MODULE + 8)
    assert sampled_names(data.write()) == ["bpf_prog_1_drop"]


@pytest.fixture
def visible_kernel():
    need_root()
    with open("/proc/kallsyms") as table:
        if not any(int(line.split()[0], 16) for line in table.readlines(100_000)):
            absent("the kernel hides its addresses")


def kernel_names(*arguments):
    found = rows("perf.data", "-s", "dso,sym", *arguments)
    return Counter({r["sym"]: r["samples"] for r in found if r["dso"] == "[kernel.kallsyms]"})


def test_running_kernel_as_perf_names_it(visible_kernel):
    need("perf")
    run(*PERF_RECORD, "-e", "cpu-clock:k", "-F", "8000", *READ_ZEROS)
    lines = map(str.split, run("perf", "script", "-F", "ip,sym,dso").stdout.splitlines())
    theirs = Counter(name for _, name, image in lines if image == "([kernel.kallsyms])")
    ours = kernel_names()
    # A stray sample may lie in code that the kernel generated, and that has no symbol.
    assert len(theirs) > 3 and ours.total() == theirs.total()
    assert (theirs - ours).total() <= 3 + theirs.total() / 100, (theirs - ours, ours - theirs)


def test_kernel_names_are_embedded(visible_kernel):
    hotline("record", "-e", "cpu-clock:k", "-F", "8000", *READ_ZEROS)
    Path("empty").touch()
    names = kernel_names("--kallsyms", "empty")
    assert len(names) > 3 and names[UNKNOWN] <= 3 + names.total() / 100
