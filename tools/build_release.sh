#!/bin/sh
# Usage: build_release.sh COMMIT
# Unpacks an earlier release from the git history into build-released/COMMIT, and builds it in the
# folder `build` there. A finished build is reused. Exits with 77 if the history lacks the commit.
set -eu
cd "$(dirname "$0")/.."

folder=build-released/$1
mkdir -p build-released
# Tests that run in parallel ask for the same release.
exec 9>build-released/lock
flock 9
[ ! -e "$folder/.complete" ] || exit 0

if ! git cat-file -e "$1^{commit}" 2>/dev/null; then
    echo "the git history lacks release $1; in a shallow clone, run 'git fetch --unshallow'" >&2
    exit 77
fi
rm -rf "$folder"
mkdir "$folder"
git archive "$1" | tar -x -C "$folder"
# Without optimisation it builds several times faster.
meson setup "$folder/build" "$folder" -Doptimization=0 -Ddebug=false -Dtests=disabled
ninja -C "$folder/build" --quiet
touch "$folder/.complete"
