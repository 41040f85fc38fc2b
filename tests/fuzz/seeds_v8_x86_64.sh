#!/bin/sh
# Usage: seeds_v8_x86_64.sh DIR
# Steps of seven bytes: a kind, a word, and a value. Each seed is a run of this file's own bytes.
set -eu
tests/runtimes/install.sh node24
for number in 1 2 3 4; do
    head -c $((number * 56)) "$0" >"$1/$number"
done
