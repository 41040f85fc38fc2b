#!/bin/sh
# Installs the runtimes that tests/runtimes profiles: those that CI needs, with --all also those of
# the sweep, or those named as arguments.
# What is already there is left alone. tests/support/runtimes.py finds the result.
set -eu

prefix="${XDG_CACHE_HOME:-$HOME/.cache}/hotline/runtimes"

# Each line is a folder under $prefix, and the conda-forge packages that fill it, between commas.
conda_packages='
dotnet:dotnet-sdk
duckdb:duckdb-cli
erlang:erlang
go:go-nocgo
jdk8:openjdk=8
jdk25:openjdk=25
julia:julia
node18:nodejs=18
node20:nodejs=20
node24:nodejs=24
php85:php=8.5
python312:python=3.12
python314:python=3.14
ruby:ruby
'
debian_packages='
bolt-16
php-cli
php-fpm
php-twig
ruby3.1
postgresql
gunicorn
python3-django
python3-greenlet
'
# Likewise a folder, and the package from npm.
npm_packages='
0x:0x@6.0.0
'

# Only 'make test-sweep' needs these.
sweep_conda_packages='
node22:nodejs=22
node25:nodejs=25
node26:nodejs=26
jdk11:openjdk=11
jdk21:openjdk=21
py-spy:py-spy
python38:python=3.8
python39:python=3.9
python310:python=3.10
python311:python=3.11
python313:python=3.13
python313t:python-freethreading=3.13
python314t:python-freethreading=3.14
php80:php=8.0
php81:php=8.1
ruby32:ruby=3.2
ruby33:ruby=3.3
ruby34:ruby=3.4
'
sweep_debian_packages='
ant
hotspot
libtomcat10-embed-java
libtomcat10-java
puma
ruby-railties
xdotool
xvfb
'

# Only 'make test-fleet' needs this, and asks for it by name.
fleet_conda_packages='spark:pyspark,openjdk=21'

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
    # shellcheck disable=SC2046 # one word for each package
    micromamba create --quiet --yes --root-prefix "$prefix/.mamba" --prefix "$folder" \
        --override-channels --channel conda-forge $(echo "$2" | tr , ' ') >/dev/null
    touch "$folder/.complete"
}

install_from_npm() {
    folder="$prefix/$1"
    [ -e "$folder/.complete" ] && return
    echo "Installing $2 from npm into $folder"
    rm -rf "$folder"
    npm install --global --silent --no-audit --no-fund --ignore-scripts --prefix "$folder" "$2"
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

# The package would start a server, so it is only unpacked.
install_php_fpm() {
    folder="$prefix/php-fpm"
    [ -e "$folder/.complete" ] && return
    install php-cli
    version=$(php -r 'echo PHP_MAJOR_VERSION, ".", PHP_MINOR_VERSION;')
    echo "Unpacking Debian's php$version-fpm into $folder"
    is_installed libapparmor1 || apt_install libapparmor1
    rm -rf "$folder"
    mkdir -p "$folder/bin"
    (cd "$folder" && apt-get download -qq "php$version-fpm" && dpkg-deb --extract ./*.deb package)
    mv "$folder/package/usr/sbin/php-fpm$version" "$folder/bin/php-fpm"
    touch "$folder/.complete"
}

install() {
    for entry in $conda_packages $sweep_conda_packages $fleet_conda_packages; do
        if [ "${entry%%:*}" = "$1" ]; then
            install_from_conda "$1" "${entry#*:}"
            return
        fi
    done
    for entry in $npm_packages; do
        if [ "${entry%%:*}" = "$1" ]; then
            install_from_npm "$1" "${entry#*:}"
            return
        fi
    done
    for entry in $debian_packages $sweep_debian_packages; do
        [ "$entry" = "$1" ] || continue
        if [ "$1" = postgresql ]; then
            install_postgresql
        elif [ "$1" = php-fpm ]; then
            install_php_fpm
        else
            is_installed "$1" || apt_install "$1"
        fi
        return
    done
    echo "no runtime is called $1" >&2
    exit 2
}

usual="$conda_packages $debian_packages $npm_packages"
case "$*" in
'') wanted="$usual" ;;
--all) wanted="$usual $sweep_conda_packages $sweep_debian_packages" ;;
*) wanted=$* ;;
esac
for name in $wanted; do
    install "${name%%:*}"
done
