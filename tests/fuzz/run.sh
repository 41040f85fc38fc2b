#!/bin/sh
# Usage: run.sh LIBFUZZER-OPTION...
# Runs each target, or those in $FUZZ_TARGETS, from its seeds. What fails is kept in build-fuzz.
set -eu
cd "$(dirname "$0")/../.."
export HOTLINE="$PWD/build/hotline"

status=0
for source in tests/fuzz/fuzz_*.c; do
    name=$(basename "$source" .c)
    name=${name#fuzz_}
    case " ${FUZZ_TARGETS:-$name} " in *" $name "*) ;; *) continue ;; esac
    corpus=$PWD/build-fuzz/corpus/$name
    if [ ! -d "$corpus" ]; then
        mkdir -p "$corpus"
        [ ! -f "tests/fuzz/seeds_$name.sh" ] || sh "tests/fuzz/seeds_$name.sh" "$corpus"
    fi
    if "build-fuzz/tests/fuzz_$name" -timeout=20 -rss_limit_mb=2048 -max_len=65536 \
        -artifact_prefix="build-fuzz/$name-" "$@" "$corpus" 2>"build-fuzz/$name.log"; then
        echo "fuzz_$name: $(tail -n 1 "build-fuzz/$name.log")"
    else
        tail -n 60 "build-fuzz/$name.log"
        status=1
    fi
done
exit $status
