#!/bin/sh
# The memory of a waiting thread, from the system's CPython and from each one of the tests.
set -eu
count=0
for python in /usr/bin/python3 "${XDG_CACHE_HOME:-$HOME/.cache}"/hotline/runtimes/python3*/bin/python3; do
    [ -x "$python" ] || continue
    count=$((count + 1))
    "$python" -W ignore "$(dirname "$0")/cpython_seed.py" "$1/seed$count"
done
