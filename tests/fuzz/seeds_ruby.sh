#!/bin/sh
# Usage: seeds_ruby.sh DIR
# What the reader reads of real Rubies: Debian's, and those others that are installed.
set -eu
tests/runtimes/install.sh ruby3.1
number=0
for ruby in ruby3.1 "${XDG_CACHE_HOME:-$HOME/.cache}"/hotline/runtimes/ruby*/bin/ruby; do
    command -v "$ruby" >/dev/null || continue
    for option in --disable-gems --yjit; do
        number=$((number + 1))
        build-fuzz/tests/ruby_seed "$ruby" "$option" tests/fuzz/ruby_seed.rb >"$1/$number" 2>/dev/null
    done
done
