"""A binary that has changed never gives names; embedded names outlive it."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support import absent, hotline, need, need_root, report, rows, run
from support.binaries import (
    LOAD_ADDRESS,
    PERF_RECORD,
    UNKNOWN,
    build,
    build_id,
    functions,
    recording_of,
    sampled_names,
    script_stacks,
)
from support.perfdata import Recording

FLAGS = ("-e", "cpu-clock:u", "-F", "4000")
IDS = ["-Wl,--build-id=sha1", "-Wl,--build-id=none"]
EMBEDDED_IMAGE = 3


def names(*arguments):
    return {row["sym"] for row in rows("perf.data", *arguments) if row["dso"] == "program"}


def script(text):
    """A program after HELD lives until the recorder has seen it, however late that is."""
    held = "until grep -q /program perf.data; do sleep 0.01; done |"
    Path("script").write_text(text.replace("HELD", held))
    return "sh", "script"


def rebuild(flag):
    build("program", "-g", flag, "-DHOT=new")


def overwrite(flag):
    """Keeps the inode, the size and the modification time."""
    build("next", "-g", flag, "-DHOT=new")
    before = os.stat("program")
    shutil.copyfile("next", "program")
    os.utime("program", ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("change", [rebuild, overwrite])
@pytest.mark.parametrize("flag", IDS)
def test_perfs_recording_of_a_rebuilt_program(flag, change):
    need("perf")
    run(*PERF_RECORD, *FLAGS, build("program", "-g", flag))
    assert "hot" in names()
    change(flag)
    assert names() == {UNKNOWN}
    assert any("program has changed" in warning for warning in report()["warnings"])


def test_perfs_pipe_has_no_build_ids():
    need("perf")
    program = build("program")
    with open("perf.data", "wb") as output:
        run("perf", "record", "--no-bpf-event", "-o", "-", *FLAGS, program, stdout=output)
    assert "hot" in names()
    rebuild(IDS[0])
    assert names() == {UNKNOWN}


@pytest.mark.parametrize("flag", IDS)
def test_program_rebuilt_while_perf_records(flag):
    need("perf")
    build("program", flag)
    build("next", flag, "-DHOT=new")
    run(*PERF_RECORD, *FLAGS, *script("./program; mv next program; exec ./program"))
    by_process = rows("perf.data", "-s", "pid,sym")
    assert len({row["pid"] for row in by_process if row["sym"] == "new"}) == 1


@pytest.mark.parametrize("replace", ["mv", "cp"])
def test_perf_lists_the_build_id_of_a_program_that_never_ran(replace):
    need("perf")
    build("program")
    build("next", "-g", "-DHOT=new")
    # With a clock of our choice perf keeps the date, and without -N it caches the wrong file.
    command = [word for word in PERF_RECORD if word != "-N"]
    run(*command, "-k1", *FLAGS, *script(f"./program; {replace} next program"))
    assert names() == {UNKNOWN}
    assert any("program has changed" in warning for warning in report()["warnings"])


def made_here(program, mapped_at):
    """A recording from this host, with no build id in its mapping, and a sample in `hot`."""
    data = Recording()
    data.features |= {3: data.string(os.uname().nodename), 4: data.string(os.uname().release)}
    data.mmap(1, LOAD_ADDRESS, 1 << 20, program, time=mapped_at, inode=program.stat().st_ino)
    data.sample(1, LOAD_ADDRESS + functions(program)["hot"].address, mapped_at + 1)
    return data


@pytest.mark.parametrize("age, name", [(150, "hot"), (50, UNKNOWN), (-50, "hot")])
def test_the_last_sample_dates_a_mapping(age, name):
    """The program was written before, during or after a recording of 100 seconds."""
    program = build("program")
    data = made_here(program, mapped_at=1)
    data.build_id(str(program), bytes.fromhex(build_id(program)))
    data.features[21] = data.words([2, 100 * 10**9])
    end = program.stat().st_mtime + age
    os.utime(data.write(), (end, end))
    assert sampled_names() == [name]


def test_the_uptime_dates_a_mapping_in_a_pipe():
    program = build("program", IDS[1])
    for mapped_at, name in (time.monotonic_ns(), "hot"), (1, UNKNOWN):
        stream = made_here(program, mapped_at).as_pipe()
        assert [row["sym"] for row in rows("-", "-s", "sym", input=stream, text=False)] == [name]


@pytest.mark.nodwarf
@pytest.mark.parametrize("change", [rebuild, overwrite, lambda _: os.remove("program")])
@pytest.mark.parametrize("flag", IDS)
def test_our_recording_keeps_its_names(flag, change):
    hotline("record", *FLAGS, build("program", "-g", flag))
    before = hotline("export", "-f", "folded", "--no-inline").stdout
    change(flag)
    assert ";main;outer;hot " in before
    assert hotline("export", "-f", "folded", "--no-inline").stdout == before
    stacks, errors = script_stacks()
    own = [frames for stack in stacks for _, image, frames in stack if image.endswith("/program")]
    assert own and all(len(frames) == 1 and not frames[0].file for frames in own)
    assert "program has function names but no lines" in errors


@pytest.mark.parametrize("flag", IDS)
def test_a_copy_of_the_same_file_gives_lines(flag):
    program = build("program", "-g", flag)
    hotline("record", *FLAGS, program)
    os.mkdir("kept")
    shutil.copy(program, "kept")
    rebuild(flag)
    assert "program.c" in rows("perf.data", "-s", "srcline", "--symfs", "kept")[0]["srcline"]


@pytest.mark.parametrize("replace", ["mv", "cp"])
@pytest.mark.parametrize("flag", IDS)
def test_program_replaced_while_we_record(flag, replace):
    build("program", flag)
    build("next", flag, "-DHOT=new", "-O0")
    hotline("record", *FLAGS, *script(f"HELD ./program; {replace} next program; ./program"))
    pids = {name: set() for name in ("hot", "new")}
    for row in rows("perf.data", "-s", "pid,sym"):
        pids.get(row["sym"], set()).add(row["pid"])
    assert len(pids["hot"]) == len(pids["new"]) == 1 and pids["hot"] != pids["new"]


def test_large_program_overwritten_when_no_descriptor_is_left_to_watch_it():
    for name, hot in ("program", "hot"), ("next", "new"):
        os.truncate(build(name, "-g", f"-DHOT={hot}"), 5 << 20)
    for number in range(64):
        os.truncate(shutil.copy("/bin/true", f"filler{number}"), 5 << 20)
    command = script("""
        for filler in filler*; do ./$filler; done
        HELD ./program 0
        kill -STOP $PPID; ./program 20; cp next program; kill -CONT $PPID""")
    hotline("record", *FLAGS, *command)
    assert UNKNOWN in names() and "new" not in names()


@pytest.mark.parametrize("flag", IDS)
def test_program_in_a_mount_namespace_that_has_gone(flag):
    need_root()
    os.mkdir("inside")
    build("outside", flag)
    build("inside/program", flag, "-DHOT=new")
    command = script("mount -t tmpfs none inside; cp outside inside/program; HELD inside/program")
    hotline("record", *FLAGS, "unshare", "-m", *command)
    assert "hot" in names() and "new" not in names()


@pytest.mark.parametrize("flag", IDS)
def test_program_and_debug_file_in_a_container_on_overlayfs(flag):
    need_root()
    for folder in ("lower", "upper", "root"):
        os.mkdir(folder)
    build("lower/program", "-static", flag)
    run("objcopy", "--only-keep-debug", "lower/program", "lower/kept")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=lower/kept", "lower/program")
    mount = "mount -t overlay none -o lowerdir=upper:lower root"
    if run("unshare", "-m", "sh", "-c", mount, status=None).returncode:
        absent("this kernel has no overlayfs")
    hotline("record", *FLAGS, "unshare", "-mpf", *script(f"{mount}; HELD chroot root /program"))
    shutil.rmtree("lower")
    assert {"hot", "outer"} <= names("--children")


def test_perf_lists_the_hosts_build_id_for_a_containers_file():
    need_root()
    need("perf")
    os.mkdir("inside")
    true_file = build("program", "-DHOT=new")
    path = build("inside/program")
    command = "mount -t tmpfs none inside; cp program inside; inside/program"
    run(*PERF_RECORD, *FLAGS, "unshare", "-m", "sh", "-c", command)
    assert f"{build_id(path)} {path}" in run("perf", "buildid-list").stdout
    assert any("as in a container" in warning for warning in report()["warnings"])

    for place in (Path(f"deep{path}"), Path("flat/program")):
        place.parent.mkdir(parents=True)
        shutil.copy(true_file, place)
        found = names("--symfs", place.parts[0])
        assert "new" in found and "hot" not in found


def test_program_that_is_deleted_as_it_runs_without_privileges(unprivileged, monkeypatch):
    monkeypatch.chdir(unprivileged.home)
    build("program", IDS[1])
    command = script("exec 9<program; rm program; HELD /proc/self/fd/9")
    unprivileged.hotline("record", *FLAGS, *command)
    assert "hot" in names()


def test_without_an_identity_a_file_from_elsewhere_is_not_used():
    program = build("program", IDS[1])
    data = recording_of(program, [functions(program)["hot"].address], mapped_as=Path.cwd() / "copy")
    shutil.copy(program, "copy")
    data.write()
    assert sampled_names() == [UNKNOWN]
    assert sampled_names("perf.data", "--symfs", ".") == ["hot"]
    assert "taken on trust" in report("perf.data", "--symfs", ".")["warnings"][0]


def test_the_vdso_is_embedded():
    work = "import time\nfor _ in range(2_000_000): time.time()"
    hotline("record", *FLAGS, "/usr/bin/python3", "-S", "-c", work, stdout=subprocess.DEVNULL)
    assert any(row["dso"] == "[vdso]" for row in rows())
    assert b"__vdso_clock_gettime\0" in Path("perf.data").read_bytes()


def block(data):
    return bytes([len(data)]) + data


def with_payload(payload):
    data = Recording()
    data.mmap(1, 0x1000, 0x1000, "/gone", inode=9)
    data.embed(EMBEDDED_IMAGE, payload)
    for when, address in enumerate([0x1010, 0x102F, 0x1030], 1):
        data.sample(1, address, when)
    return data.write()


def test_the_payload_as_documented():
    key = bytes([0, 0, 0, 0, 9, 0]) + block(b"") + b"/gone\0"
    rest = block(key) + b"\0" + b"\x63" + block(b"future") + b"\2" + block(b"\x10\x20_Z4keptv\0")
    assert sampled_names(with_payload(b"\1" + rest)) == ["kept", "kept", UNKNOWN]
    assert any("version 2" in text for text in report(with_payload(b"\2" + rest))["warnings"])
    assert any("damaged" in text for text in report(with_payload(b"\1" + rest[:-1]))["warnings"])
