#!/bin/sh
# usage: seeds_perfdata.sh DIR
set -eu
PYTHONPATH="$(dirname "$0")/../support" python3 -B - "$1" <<'END'
import sys
from perfdata import *

for order, name in ("<", "little"), (">", "big"):
    wide = USUAL | READ | RAW | BRANCH_STACK | REGS_USER | STACK_USER | WEIGHT
    group = Event("group", wide, read_format=FORMAT_ID | FORMAT_GROUP, regs_mask=3)
    data = Recording(Event("trace", type=2, config=5), group, order=order)
    data.tracepoint_format("name: x\nID: 5\n")
    data.build_id("/bin/app", b"12345678")
    data.comm(7, "app")
    data.mmap(7, 0x1000, 0x1000, "/bin/app")
    data.fork(8, 7, time=1)
    data.embed(2, b"a warning in pieces\0", piece_size=8)
    data.sample(7, 0x1010, 2, chain=[KERNEL, 1, USER_DEFERRED, 9])
    data.end_round()
    data.deferred_chain(7, 9, [0x1010], time=3)
    data.sample(7, 0x1010, 4, event=1, read=[1, 5, 101], regs=[1, 2], stack=bytes(8))
    data.lost(3, time=5)
    data.end_round()
    data.write(f"{sys.argv[1]}/{name}")
    data.write(f"{sys.argv[1]}/{name}-pipe", pipe=True)
    data.compress(81 if order == "<" else 83, piece_size=100)
    data.write(f"{sys.argv[1]}/{name}-compressed")
END
