"""Checks the data types of a recording of CPython 3.11 against the interpreter's live objects.

It runs the same script again under ptrace, and single-steps short stretches all through it. At each
instruction that has a type, the registers give the address, the claimed offset gives the start of
the object, and what the object says of itself (its `ob_type`, or the like) must agree. Nothing here
reads DWARF. Each instruction's share of right answers is weighted by its samples.

    PYTHONPATH=tests /usr/bin/python3 -m support.cpython_truth perf.data SCRIPT
"""

import contextlib
import ctypes
import os
import re
import signal
import struct
import subprocess
import sys
import time
from collections import Counter, namedtuple

from support.datatypes import annotate

PYTHON = "/usr/bin/python3.11"
TRACEME, CONT, SINGLESTEP, GETREGS = 0, 7, 9, 12
REGISTERS = [
    "r15", "r14", "r13", "r12", "rbp", "rbx", "r11", "r10", "r9", "r8", "rax", "rcx", "rdx", "rsi",
    "rdi", "orig_rax", "rip", "cs", "flags", "rsp",
]  # fmt: skip
POOL_SIZE = 16384
HAVE_GC, HEAP_TYPE = 14, 9
FLAG_BITS = {
    "struct _longobject": 24, "PyListObject": 25, "PyTupleObject": 26, "PyBytesObject": 27,
    "PyASCIIObject": 28, "PyCompactUnicodeObject": 28, "PyUnicodeObject": 28, "PyDictObject": 29,
    "struct _typeobject": 31, "struct _heaptypeobject": 31,
}  # fmt: skip
TYPE_NAMES = {
    "struct PyCodeObject": ["code"], "PyFunctionObject": ["function"], "PyMethodObject": ["method"],
    "PySetObject": ["set", "frozenset"], "PyCellObject": ["cell"], "PyGenObject": ["generator"],
    "PyCFunctionObject": ["builtin_function_or_method", "builtin_method"],
    "listiterobject": ["list_iterator"], "tupleiterobject": ["tuple_iterator"],
    "PyGetSetDescrObject": ["getset_descriptor"], "PyMethodDescrObject": ["method_descriptor"],
}  # fmt: skip
# With these, the offset is that of the first element, and does not lead to the object's start.
ARRAYS = ("ob_item", "ob_digit", "ob_sval", "dk_indices", "localsplus", "co_code_adaptive")

Result = namedtuple("Result", "typed checked right mistakes")
libc = ctypes.CDLL(None)
libc.ptrace.argtypes = [ctypes.c_long] * 2 + [ctypes.c_void_p] * 2


class Heap:
    def __init__(self, pid):
        self.memory = os.open(f"/proc/{pid}/mem", os.O_RDONLY)

    def read(self, address, size):
        try:
            return os.pread(self.memory, size, address).ljust(size, b"\0")
        except (OSError, OverflowError):
            return bytes(size)

    def word(self, address):
        return int.from_bytes(self.read(address, 8), "little")

    def type_has(self, at, bit):
        return bool(self.word(self.word(at + 8) + 168) >> bit & 1)

    def type_name(self, at):
        name = self.read(self.word(self.word(at + 8) + 24), 40)
        return name.split(b"\0")[0].decode(errors="replace")

    def is_object(self, at):
        return self.type_has(self.word(at + 8), FLAG_BITS["struct _typeobject"])

    def is_gc_head(self, at):
        """Before an object, or else the head of a list of them."""
        in_list = (
            self.word(self.word(at + 8) & ~3) & ~1 == at or self.word(self.word(at) + 8) & ~3 == at
        )
        return in_list or (self.is_object(at + 16) and self.type_has(at + 16, HAVE_GC))

    def is_keys(self, at):
        count, log_size, log_bytes, kind = struct.unpack("<q3B", self.read(at, 11))
        return (
            0 <= count < 1 << 40
            and 0 <= log_bytes - log_size <= 3
            and kind <= 2
            and (log_size >= 3 or kind)
        )

    def agrees(self, claim, at):
        """Whether an object of type `claim` is at the address; None if that cannot be told."""
        if claim in FLAG_BITS:
            return self.is_object(at) and self.type_has(at, FLAG_BITS[claim])
        if claim in TYPE_NAMES:
            return self.type_name(at) in TYPE_NAMES[claim]
        if claim in ("struct _object", "PyVarObject"):
            return self.is_object(at)
        if claim == "PyGC_Head":
            return self.is_gc_head(at)
        if claim == "struct _dictkeysobject":
            return bool(self.is_keys(at))
        if claim == "struct pool_header":
            return at % POOL_SIZE == 0
        if claim == "struct _PyInterpreterFrame":
            return self.type_name(self.word(at + 32)) == "code"
        if claim == "PyDictUnicodeEntry":
            return self.agrees("PyASCIIObject", self.word(at)) if self.word(at) else None
        if claim == "struct _object *":
            return self.is_object(self.word(at)) if self.word(at) else None
        return None


def operand_address(text, registers):
    """Evaluates the memory operand of an instruction in Intel syntax; None for a global."""
    operand = re.search(r"(?<!:)\[(.*)\]", text)
    if not operand or "rip" in operand[1]:
        return None
    address = 0
    for sign, term, scale in re.findall(r"([+-]?)(\w+)(?:\*(\d))?", operand[1]):
        value = int(term, 16) if term.startswith("0x") else registers[term]
        address += (-value if sign == "-" else value) * int(scale or 1)
    return address % 2**64


def judge(heap, instruction, registers):
    address = operand_address(instruction["text"], registers)
    # A plain store may be what first makes the object valid.
    is_store = re.match(r"v?mov\w* (\w+ ptr )?\[", instruction["text"])
    if address is None or is_store or instruction["field"].endswith(ARRAYS):
        return None
    start = address - instruction["offset"]
    # A test of one byte of a field is reported at the start of the field.
    return heap.agrees(
        instruction["type"], start & ~7 if "byte ptr" in instruction["text"] else start
    )


class Tracee:
    """A command under ptrace, stopped."""

    def __init__(self, command):
        self.process = subprocess.Popen(
            command,
            preexec_fn=lambda: libc.ptrace(TRACEME, 0, None, None),
            stdout=subprocess.DEVNULL,
        )
        self.pid = self.process.pid
        assert self.has_stopped()
        self.heap = Heap(self.pid)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.heap.memory)

    def has_stopped(self):
        """False if it has ended instead."""
        return os.WIFSTOPPED(os.waitpid(self.pid, 0)[1])

    def advance(self, seconds):
        """Lets it run for that much CPU time, however busy the machine is."""
        clock = ctypes.c_int()
        libc.clock_getcpuclockid(self.pid, ctypes.byref(clock))
        end = time.clock_gettime(clock.value) + seconds
        libc.ptrace(CONT, self.pid, None, None)
        while time.clock_gettime(clock.value) < end:
            if os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                break
            time.sleep(seconds / 4)
        os.kill(self.pid, signal.SIGSTOP)
        return self.has_stopped()

    def step(self):
        libc.ptrace(SINGLESTEP, self.pid, None, None)
        return self.has_stopped()

    def registers(self):
        raw = (ctypes.c_uint64 * 27)()
        libc.ptrace(GETREGS, self.pid, None, raw)
        return dict(zip(REGISTERS, raw, strict=False))


def step_through(command, claims, stops, steps):
    """Counts the verdicts at each claimed instruction. A command that ends too soon runs again."""
    verdicts = Counter()
    while stops:
        with contextlib.closing(Tracee(command)) as tracee:
            alive = True
            while stops and alive:
                stops -= 1
                alive = tracee.advance(0.001)
                for _ in range(steps):
                    if not (alive := alive and tracee.step()):
                        break
                    registers = tracee.registers()
                    if instruction := claims.get(registers["rip"]):
                        verdicts[registers["rip"], judge(tracee.heap, instruction, registers)] += 1
    return verdicts


def check(data, script, stops, steps, error=0, weigh=lambda samples: samples):
    """In samples: how many of CPython's have a type, were checked, and were right.

    `error` is added to every offset, to see that the check can fail. `weigh` gives the weight of an
    instruction from its samples.
    """
    listing = annotate(data, "--code-with-type", "--percent-limit=0", "-Mintel", "--no-source")
    claims = {
        int(instruction["address"], 16): instruction
        | {"sym": function["sym"], "offset": instruction["offset"] + error}
        | {"samples": weigh(instruction["samples"])}
        for function in listing["functions"]
        if function["dso"] == os.path.basename(PYTHON)
        for instruction in function["instructions"]
        if "field" in instruction and instruction["samples"]
    }
    verdicts = step_through([PYTHON, script], claims, stops, steps)
    checked, mistakes = 0, Counter()
    for address, claim in claims.items():
        right, wrong = verdicts[address, True], verdicts[address, False]
        checked += claim["samples"] if right or wrong else 0
        if wrong:
            place = f"{claim['sym']} {address:#x} {claim['text']}: {claim['type']} {claim['field']}"
            mistakes[place] = claim["samples"] * wrong / (right + wrong)
    typed = sum(claim["samples"] for claim in claims.values())
    return Result(typed, checked, checked - mistakes.total(), mistakes)


if __name__ == "__main__":
    result = check(sys.argv[1], sys.argv[2], stops=3000, steps=200)
    print(
        f"{result.typed} typed, {result.checked} checked, {result.right / result.checked:.2%} right"
    )
    for place, samples in result.mistakes.most_common(20):
        print(f"{samples:8.1f}  {place}")
