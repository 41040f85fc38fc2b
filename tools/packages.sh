#!/bin/sh
# Usage: packages.sh check|install GROUP...
# Names, or installs, what is missing of the groups in packages.txt.
set -eu

action=$1
shift

is_installed() {
    [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian: tools/packages.txt lists what is needed ($*)." >&2
    exit 0
fi

missing=
while read -r group package program; do
    case " $* " in *" $group "*) ;; *) continue ;; esac
    case "$missing " in *" $package "*) continue ;; esac
    if { [ -z "$program" ] || ! command -v "$program" >/dev/null; } && ! is_installed "$package"; then
        missing="$missing $package"
    fi
done <"$(dirname "$0")/packages.txt"
[ -n "$missing" ] || exit 0

if [ "$action" = check ]; then
    echo "These packages are missing:$missing" >&2
    echo "'make setup' installs them, and so does: sudo apt-get install$missing" >&2
    exit 1
fi
echo "Installing:$missing"
as_root apt-get update -qq
# shellcheck disable=SC2086 # one word for each package
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=600 $missing >/dev/null
