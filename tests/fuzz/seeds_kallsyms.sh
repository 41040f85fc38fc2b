#!/bin/sh
set -eu
printf '0 A zero\n1000 T _text\n1040 t a\n1040 T b\n2000 T _etext\n9000 t c\t[module]\n' >"$1/table"
