#!/bin/sh
# A map for each runtime's form of names.
set -eu
number=0
while IFS= read -r name; do
    number=$((number + 1))
    printf '1000 b %s\n0x1008 0x20 %s\r\nbroken\n' "$name" "$name" >"$1/map-$number"
done <<'NAMES'
JS:*hot /app/main.js:1:13
Eval:~ node:internal/main:1:1
JS:fib-0-turbofan
py::Work.run:/app/work.py
instance int32 [Work] List`1[System.Int32]::.ctor(int32)[OptimizedTier1]
$work:hot/2-CodeInfoPrologue
julia_hot_32
[JIT] block in hot@/app/work.rb:2
TRACE-1$hot$3
Ljava/lang/String;hashCode()I
int java.lang.String.hashCode()
NAMES
