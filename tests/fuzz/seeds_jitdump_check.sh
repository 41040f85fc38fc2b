#!/bin/sh
# usage: seeds_jitdump_check.sh DIR
set -eu
root=$(dirname "$0")/../..
gcc -D_GNU_SOURCE -pthread -I"$root/lib/jitdump" "$root/tests/jitdump/writer.c" \
    "$root"/lib/jitdump/*.c -o "$1/writer"
cd "$1"
for mode in extensions move threads; do
    ./writer $mode
done
rm writer
truncate -s '<2048' jit-*.dump
