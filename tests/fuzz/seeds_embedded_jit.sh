#!/bin/sh
# A payload with code, unwind data, inlined frames and placements.
set -eu
exec python3 "$(dirname "$0")/jit_seeds.py" payloads "$1"
