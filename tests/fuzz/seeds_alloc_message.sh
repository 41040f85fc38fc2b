#!/bin/sh
set -eu
# With all registers 0, the message starts at the stack pointer.
head -c 1024 /dev/zero >"$1/zeros"
