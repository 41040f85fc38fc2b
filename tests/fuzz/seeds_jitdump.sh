#!/bin/sh
# Dumps with every kind of record, in both byte orders, and with V8's faults.
set -eu
exec python3 "$(dirname "$0")/jit_seeds.py" dumps "$1"
