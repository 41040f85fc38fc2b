#!/bin/sh
# Installs the runtimes that tests/runtimes profiles: all of them, or those named as arguments.
# What is already there is left alone. tests/support/runtimes.py finds the result.
set -eu

prefix="${XDG_CACHE_HOME:-$HOME/.cache}/hotline/runtimes"

# A folder under $prefix, and the conda-forge package that fills it.
conda_packages='
node24:nodejs=24
jdk25:openjdk=25
python314:python=3.14
python312:python=3.12
node18:nodejs=18
node20:nodejs=20
dotnet:dotnet-sdk
erlang:erlang
julia:julia
ruby:ruby
'

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

install_from_conda() {
    folder="$prefix/$1"
    [ -e "$folder/.complete" ] && return
    if ! command -v micromamba >/dev/null; then
        echo "$1 comes from conda-forge: install micromamba, put it on PATH, and try again" >&2
        exit 1
    fi
    echo "Installing $2 from conda-forge into $folder"
    rm -rf "$folder"
    mkdir -p "$prefix"
    micromamba create --quiet --yes --root-prefix "$prefix/.mamba" --prefix "$folder" \
        --override-channels --channel conda-forge "$2" >/dev/null
    touch "$folder/.complete"
}

is_installed() {
    [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

apt_install() {
    echo "Installing Debian's $*"
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
        -o DPkg::Lock::Timeout=600 "$@" >/dev/null
}

install_php() {
    is_installed php-cli || apt_install php-cli
}

# The tests start a server of their own, so the package must not create and start one.
install_postgresql() {
    is_installed postgresql && return
    is_installed postgresql-common || apt_install postgresql-common
    settings=/etc/postgresql-common/createcluster.d/hotline.conf
    as_root mkdir -p "${settings%/*}"
    echo 'create_main_cluster = false' | as_root tee "$settings" >/dev/null
    trap 'as_root rm -f "$settings"' EXIT
    apt_install postgresql
}

install() {
    for entry in $conda_packages; do
        if [ "${entry%%:*}" = "$1" ]; then
            install_from_conda "$1" "${entry#*:}"
            return
        fi
    done
    case "$1" in
    php) install_php ;;
    postgresql) install_postgresql ;;
    *)
        echo "no runtime is called $1" >&2
        exit 2
        ;;
    esac
}

if [ $# -eq 0 ]; then
    for entry in $conda_packages; do
        set -- "$@" "${entry%%:*}"
    done
    set -- "$@" php postgresql
fi
for name in "$@"; do
    install "$name"
done
