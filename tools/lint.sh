#!/bin/sh
# Checks the format, lints and type-checks everything, and holds the layers apart.
set -eu
cd "$(dirname "$0")/.."

# Debian 12 has no ruff.
ruff_version=0.16.9
ruff_folder=${XDG_CACHE_HOME:-$HOME/.cache}/hotline/ruff-$ruff_version
if [ ! -x "$ruff_folder/bin/ruff" ] && command -v micromamba >/dev/null; then
    echo "Installing ruff from conda-forge into $ruff_folder"
    micromamba create --quiet --yes --prefix "$ruff_folder" --override-channels \
        --channel conda-forge "ruff=$ruff_version" >/dev/null
fi
PATH=$ruff_folder/bin:$PATH
if ! command -v ruff >/dev/null; then
    echo "ruff is missing: put it, or micromamba to install it, on PATH" >&2
    exit 1
fi

files() {
    git ls-files --cached --others --exclude-standard -- "$@"
}

check() {
    echo "== Lint: $1"
    "$@" || status=1
}

clang_format() {
    files '*.c' '*.h' '*.cc' | xargs clang-format --dry-run --Werror
}

# Workloads are compiled by the tests, so the build knows no flags for them.
clang_tidy() {
    files '*.c' '*.cc' | xargs -P "$(nproc)" -n 8 clang-tidy --quiet -p build \
        --extra-arg=-Wno-unknown-warning-option 2>build/clang-tidy.log
}

shell_check() {
    files '*.sh' .ci/run | xargs shellcheck
}

status=0
check python3 tools/check_layers.py
check clang_format
check clang_tidy
check shell_check
check ruff format --check --quiet
check ruff check --quiet
check mypy bench tools
check node_modules/.bin/eslint .
check node_modules/.bin/tsc -p web
check node_modules/.bin/tsc -p agents/node
exit $status
