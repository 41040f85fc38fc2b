#!/bin/sh
# Usage: run.sh LIBFUZZER-OPTION...
# Runs each target, or those in $FUZZ_TARGETS, from its seeds, one on each core at a time.
# An input that fails is kept in build-fuzz.
set -eu
cd "$(dirname "$0")/../.."
export HOTLINE="$PWD/build/hotline"

if [ "${1-}" != --target ]; then
    all=$(find tests/fuzz -name 'fuzz_*.c' | sed 's/.*fuzz_\(.*\)\.c/\1/' | sort)
    echo "${FUZZ_TARGETS:-$all}" | tr ' ' '\n' |
        xargs -P "$(nproc)" -I NAME tests/fuzz/run.sh --target NAME "$@"
    exit
fi

name=$2
shift 2
corpus=$PWD/build-fuzz/corpus/$name
if [ ! -d "$corpus" ]; then
    mkdir -p "$corpus"
    [ ! -f "tests/fuzz/seeds_$name.sh" ] || sh "tests/fuzz/seeds_$name.sh" "$corpus"
fi
if ! "build-fuzz/tests/fuzz_$name" -timeout=20 -rss_limit_mb=2048 -max_len=65536 \
    -artifact_prefix="build-fuzz/$name-" "$@" "$corpus" 2>"build-fuzz/$name.log"; then
    tail -n 60 "build-fuzz/$name.log"
    exit 1
fi
echo "fuzz_$name: $(tail -n 1 "build-fuzz/$name.log")"
