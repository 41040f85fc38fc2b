"""Finding the binary and its debug file wherever they are kept."""

import http.server
import os
import shutil
import threading
from pathlib import Path

import pytest

from support import need, report, run
from support.binaries import (
    UNKNOWN,
    build,
    build_id,
    by_id,
    functions,
    recording_of,
    sampled_frames,
    sampled_names,
)


def split_program(*flags):
    """A stripped program with its debug file as `kept`, and a recording of its local function."""
    program = build("program", "-g", *flags)
    address = functions(program)["has_time_left"].address
    run("objcopy", "--only-keep-debug", program, "kept")
    run("strip", program)
    recording_of(program, [address]).write()
    return program


def move(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)


def has_name_and_line(*arguments, **options):
    (frames,) = sampled_frames("perf.data", *arguments, **options)
    return frames[-1].function == "has_time_left" and frames[-1].line > 0


@pytest.mark.parametrize("folder", [".", ".debug"])
@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_debug_link(folder, identity):
    program = split_program(f"-Wl,--build-id={identity}")
    address = functions("kept")["has_time_left"].address
    run("objcopy", "--add-gnu-debuglink=kept", program)
    move("kept", f"{folder}/kept")
    recording_of(program, [address]).write()
    assert has_name_and_line()

    other = build("other", "-g", "-DHOT=other", f"-Wl,--build-id={identity}")
    run("objcopy", "--only-keep-debug", other, f"{folder}/kept")
    assert sampled_names() == [UNKNOWN]


def test_the_c_librarys_debug_package():
    libc = Path("/usr/lib/x86_64-linux-gnu/libc.so.6")
    symbols = functions(by_id("/usr/lib/debug", libc, ".debug"))
    names = ["_int_malloc", "__libc_start_call_main"]
    data = recording_of(libc, [symbols[name].address for name in names]).write()
    found = [frames[-1] for frames in sampled_frames(data)]
    assert [frame.function for frame in found] == names
    assert found[0].file.endswith("malloc/malloc.c")


def test_symfs():
    program = split_program()
    move("kept", by_id("root/usr/lib/debug", program, ".debug"))
    move(program, f"root/{program}")
    assert sampled_names() == [UNKNOWN]
    assert has_name_and_line("--symfs", "root")


def test_perfs_cache():
    need("perf")
    program = build("program", "-g")
    recording_of(program, [functions(program)["has_time_left"].address]).write()
    run("perf", "buildid-cache", "--add", program)
    build("program", "-g", "-DHOT=rebuilt", "-O0")
    assert has_name_and_line()


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_debug_file_without_its_binary(linker):
    program = split_program(f"-fuse-ld={linker}")
    move("kept", by_id(".debug", program, "/debug"))
    program.unlink()
    assert has_name_and_line()


def test_mini_debug_info():
    need("xz")
    program = split_program("-rdynamic")
    symbols = functions("kept")
    run("objcopy", "-S", "--keep-symbol=has_time_left", "kept", "mini")
    run("xz", "mini")
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", program)
    names = ["has_time_left", "hot"]
    data = recording_of(program, [symbols[name].address for name in names]).write()
    assert sampled_names(data) == names


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, Path.touch])
def test_something_else_in_the_binarys_place(make):
    program = split_program()
    program.unlink()
    make(program)
    (warning,) = report()["warnings"]
    assert str(program) in warning and "--symfs" in warning


@pytest.fixture
def server(tmp_path):
    """Serves the folder `served` on loopback. Gives the environment, and the paths asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=tmp_path / "served")

        def log_request(self, *_):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.02,)).start()
        environment = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{listener.server_port}",
            "DEBUGINFOD_CACHE_PATH": tmp_path / "downloads",
            "no_proxy": "127.0.0.1",
        }
        yield environment, asked
        listener.shutdown()


@pytest.mark.once
def test_debuginfod_is_asked_only_about_sampled_images(server):
    environment, asked = server
    program = split_program()
    data = recording_of(program, [functions("kept")["has_time_left"].address])
    data.mmap(1, 0x1000, 0x1000, "/never/sampled", build_id=b"\1" * 20)
    data.write()
    wanted = f"/buildid/{build_id(program)}"
    move("kept", f"served{wanted}/debuginfo")
    assert sampled_names() == [UNKNOWN] and asked == []
    assert has_name_and_line(env=environment)
    assert asked == [f"{wanted}/debuginfo"]

    move(program, f"served{wanted}/executable")
    assert has_name_and_line(env=environment)
    assert asked[1:] == [f"{wanted}/executable"]


@pytest.mark.once
@pytest.mark.parametrize("stripping", ["--strip-all", "--strip-debug"])
@pytest.mark.parametrize("entry", ["debug", "elf"])
def test_a_stripped_copy_in_the_cache_does_not_block_debuginfod(server, entry, stripping):
    environment, _ = server
    program = split_program()
    run("objcopy", stripping, build("again", "-g"), "copy")
    assert build_id("copy") == build_id(program)
    move("copy", by_id("cache", program, f"/{entry}"))
    move("kept", f"served/buildid/{build_id(program)}/debuginfo")
    assert has_name_and_line(env={**environment, "PERF_BUILDID_DIR": "cache"})


@pytest.mark.once
def test_advice_leaves_out_what_was_done(server):
    environment, _ = server
    program = split_program()
    assert "set DEBUGINFOD_URLS" in report()["warnings"][0]
    (warning,) = report(env=environment)["warnings"]
    assert "set DEBUGINFOD_URLS" not in warning and "no debuginfod server" in warning

    program.unlink()
    (warning,) = report("perf.data", "--symfs", "root")["warnings"]
    assert "--symfs" not in warning and warning.endswith("into root")
