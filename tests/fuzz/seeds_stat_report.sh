#!/bin/sh
# Usage: seeds_stat_report.sh DIR
set -eu
"$HOTLINE" stat -q record -e '{task-clock,cs},cycles,duration_time' -o "$1/file" true
"$HOTLINE" stat -q record -e task-clock -I 10 -o - sleep 0.02 >"$1/intervals"
"$HOTLINE" stat -q record -e cs --per-thread -p $$ -o - true >"$1/threads"
