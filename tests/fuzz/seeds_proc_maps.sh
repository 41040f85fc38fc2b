#!/bin/sh
set -eu
head -n 8 /proc/self/maps >"$1/maps"
echo 'zfs 8192 2 spl,zavl, Live 0xffffffffc0401000 (POE)' >"$1/modules"
