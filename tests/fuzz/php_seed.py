"""Usage: php_seed.py FOLDER PHP [OPTION...]. Writes inputs for fuzz_php.c from a real PHP."""

import os
import re
import struct
import subprocess
import sys
import time
from pathlib import Path

PAGE = 4096
# By the kind of a structure: its size, and where it may point to others, in any version.
SHAPES = {
    "globals": (520, {488: "frame", 512: "frame"}),
    "frame": (56, {0: "bytes", 24: "function", 32: "generator", 48: "frame"}),
    "function": (184, {8: "bytes", 16: "class", 144: "bytes", 152: "bytes", 168: "bytes"}),
    "generator": (160, {56: "frame", 152: "generator"}),
    "class": (16, {8: "bytes"}),
    "traces": (320, {144: "exits", 160: "exits", 176: "exits"}),
    "exits": (640, dict.fromkeys(range(0, 640, 16), "bytes")),
    "bytes": (128, {}),
}


class Process:
    def __init__(self, pid):
        self.memory = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
        self.maps = Path(f"/proc/{pid}/maps").read_text()
        self.pieces = {}

    def read(self, address, size):
        try:
            return os.pread(self.memory, size, address)
        except (OSError, OverflowError, ValueError):
            return b""

    def mapping(self, pattern):
        """The first one whose line goes on like this after its addresses."""
        found = re.search(rf"^(\w+)-(\w+) {pattern}", self.maps, re.MULTILINE)
        return int(found[1], 16), int(found[2], 16)

    def keep(self, address, kind):
        size, pointers = SHAPES[kind]
        data = self.read(address, size)
        if len(data) == size > len(self.pieces.get(address, b"")):
            self.pieces[address] = data
            for offset, target in pointers.items():
                self.keep(struct.unpack_from("Q", data, offset)[0], target)

    def keep_traces(self, shared):
        """Gives the address of the variable that points to the table."""
        for start, end in re.findall(r"^(\w+)-(\w+) rw-p \w+ 00:00 0 *$", self.maps, re.MULTILINE):
            first = int(start, 16)
            data = self.read(first, min(int(end, 16) - first, 1 << 18))
            for index, (word,) in enumerate(struct.iter_unpack("Q", data)):
                if word in shared and struct.pack("3I", 1, 1, 0) in self.read(word + 80, 36):
                    self.pieces[first + index * 8] = struct.pack("Q", word)
                    self.keep(word, "traces")
                    return first + index * 8
        raise SystemExit("the table of traces was not found")


def write_seeds(process, minor, program, folder):
    symbols = subprocess.run(["nm", "-D", program], capture_output=True, text=True, check=True)
    bias = process.mapping(f".*{re.escape(str(program))}")[0]
    state = bias + int(re.search(r"(\w+) B executor_globals", symbols.stdout)[1], 16)
    process.keep(state, "globals")
    code, shared_end = process.mapping("r-xs")
    shared = range(process.mapping("rw-s.*/dev/zero")[0], shared_end)
    variables = process.keep_traces(shared)
    process.pieces[code] = process.read(code, PAGE)
    overflow_check = code + process.pieces[code].index(b"\x0f\x80") + 6
    start, end = process.mapping("rwxp")
    regex = start + process.read(start, end - start).index(b"\x53\x41\x57\x41\x56")
    process.pieces[regex] = process.read(regex, 256)

    memory = b"".join(
        struct.pack("QQ", at, len(data)) + data for at, data in process.pieces.items()
    )
    top = state + (512 if minor >= 5 else 488)
    (calling,) = struct.unpack("Q", process.read(top, 8))
    (frame,) = struct.unpack("Q", process.read(calling + 48, 8))
    (instruction,) = struct.unpack("Q", process.read(frame, 8))
    # The patch takes away the frame of fgets, so that the compiled method is the innermost.
    patch = struct.pack("3Q", 1, top, frame)
    for name, ip in (("trace", overflow_check), ("regex", regex + 64)):
        numbers = (minor, state, ip, frame, instruction, shared.start, shared.stop, variables, 3)
        Path(folder, f"{name}{minor}").write_bytes(struct.pack("9Q", *numbers) + patch + memory)


def main(folder, program, *options):
    program = Path(program).resolve()
    settings = ["enable_cli=1", "jit=tracing", "jit_buffer_size=4M", "file_update_protection=0"]
    command = [program, *options, *(f"-dopcache.{setting}" for setting in settings)]
    script = Path(__file__).with_suffix(".php")
    with subprocess.Popen([*command, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as php:
        minor = int(php.stdout.readline())
        while not Path(f"/proc/{php.pid}/syscall").read_text().startswith("0 "):
            time.sleep(0.01)  # until it waits in read
        try:
            write_seeds(Process(php.pid), minor, program, folder)
        finally:
            php.kill()


main(*sys.argv[1:])
