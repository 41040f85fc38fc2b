#!/bin/sh
# Usage: seeds_source_map.sh DIR
set -eu
map='{"version":3,"sourceRoot":"../src","sources":["a%20b.ts",null,"file:///c.ts"],
"names":["total",""],"mappings":"AAAA,SAASA,gBCCC;;E,ECDDC"}'
printf %s "$map" >"$1/plain"
printf '{"version":3,"sections":[{"offset":{"line":1,"column":4},"map":%s}]}' "$map" >"$1/sections"
printf 'data:application/json;base64,%s' "$(printf %s "$map" | base64 -w 0)" >"$1/base64"
printf 'data:application/json,%s' "$map" >"$1/escaped"
printf 'file:///app/./a/../b%%2f.map?query' >"$1/file"
