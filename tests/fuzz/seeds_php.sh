#!/bin/sh
# Usage: seeds_php.sh DIR
# The memory of a waiting PHP: Debian's, and the newest one if that is installed.
set -eu
tests/runtimes/install.sh php-cli
for php in /usr/bin/php "${XDG_CACHE_HOME:-$HOME/.cache}"/hotline/runtimes/php85/bin/php; do
    [ ! -x "$php" ] || /usr/bin/python3 tests/fuzz/php_seed.py "$1" "$php"
done
