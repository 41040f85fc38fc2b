"""Usage: cpython_seed.py FILE. Writes an input for fuzz_cpython.c from its own memory.

One thread waits, a few calls deep, while the main thread copies what describes it.
"""

import _thread
import ctypes
import os
import struct
import sys
import time

MEMORY = os.open("/proc/self/mem", os.O_RDONLY)
pieces = {}
waiter = {}


def copy(address, size):
    """Keeps the memory, and gives its words. There are none if it is not mapped."""
    try:
        data = os.pread(MEMORY, size, address)
    except (OSError, OverflowError):
        return ()
    pieces[address] = max(pieces.get(address, b""), data, key=len)
    return struct.unpack_from(f"{len(data) // 8}Q", data)


def copy_object(value, size=None):
    words = copy(id(value), size or sys.getsizeof(value))
    for name in copy(id(type(value)), 192)[3:6]:
        copy(name, 8)
    return words


def address_from(function):
    function.restype = ctypes.c_void_p
    return function()


def 函数():
    waiter.update(state=address_from(ctypes.pythonapi.PyThreadState_Get))
    waiter.update(tid=_thread.get_native_id(), pthread=_thread.get_ident())
    yield time.sleep(600)


def größe(depth):
    return größe(depth - 1) if depth else list(函数())


def copy_frame(frame):
    """Gives the words of the frame, and of what it points to, which includes the C stack."""
    code = frame.f_code
    table = getattr(code, "co_linetable", None) or code.co_lnotab
    for part in (getattr(code, "co_qualname", code.co_name), code.co_filename, table):
        copy_object(part)
    copies = copy_object(code, 240)[28]
    copy(copies, 32)
    words = copy_object(frame, 112)
    if sys.version_info >= (3, 11):
        words = copy(words[object.__basicsize__ // 8 + 1], 96)
    return words


_thread.start_new_thread(größe, (2,))
while "pthread" not in waiter:
    time.sleep(0.01)
time.sleep(0.1)

runtime = ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, "_PyRuntime"))
runtime_words = copy(runtime, 1024)
words = list(copy(waiter["state"], 400))
interpreter = words[2]
# From 3.13 an interpreter's links come after a large array, and _Py_DebugOffsets says where.
links = runtime_words[8] if sys.version_info >= (3, 13) else 0
copy(interpreter + links, 128)
copy(words[1], 192)
copy(waiter["pthread"] + 720, 8)
frame = top = sys._current_frames()[waiter["pthread"]]
while frame:
    words += copy_frame(frame)
    frame = frame.f_back

# A thread's C stack lies just below its pthread_t. It holds the records that end the groups.
on_stack = set()
while words:
    word = words.pop()
    if 0 < waiter["pthread"] - word < 1 << 16 and word not in on_stack:
        on_stack.add(word)
        words += copy(word, 96)

# The patches change the innermost function's name, and put a twin before the only interpreter.
name = getattr(top.f_code, "co_qualname", top.f_code.co_name)
twin = 1 << 20
pieces[twin + links] = struct.pack("Q", interpreter) + pieces[interpreter + links][8:]
header = [sys.version_info[1], runtime, waiter["tid"], min(on_stack, default=0), 2]
header += [id(name) + object.__basicsize__, 1, runtime + 8 * runtime_words.index(interpreter), twin]
with open(sys.argv[1], "wb") as seed:
    seed.write(struct.pack(f"{len(header)}Q", *header))
    for address, data in pieces.items():
        seed.write(struct.pack("QQ", address, len(data)) + data)
os._exit(0)
