#!/bin/sh
# Usage: seeds_event_syntax.sh DIR
set -eu
number=0
for text in 'cycles:upp,L1-dcache-load-misses,r1a8' '{task-clock,cs:D}:W,duration_time' \
    "cpu_core/loads,ldlat=2,period=10,name='a,b'/u" 'cs/no-inherit,call-graph=dwarf,stack-size=64/' \
    'mem:0x1000/8:rw:u' 'sched:sched_sw*' '{imc/config=1/,cycles}' '0-3,8' 'config1:0-7,32-35'; do
    number=$((number + 1))
    printf %s "$text" >"$1/$number"
done
