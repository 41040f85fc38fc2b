/* What a profile is to hold, and which samples go into it. */
#pragma once

#include "base/util.h"

struct profile_options {
    unsigned jobs;
    bool stacks;         /* Otherwise a stack is just the sampled location. */
    bool inlines;        /* Inlined functions become frames. */
    bool lines;          /* Frames get their file and line. */
    bool cpus;           /* Entries are kept apart by CPU. */
    bool data_addresses; /* Entries are kept apart by sampled data address. */
    bool samples;        /* Fill `samples`, which takes memory for each one. */
    bool frees_ended;    /* A stream drops ended processes. Only for Hotline's own recorder. */
    bool mangled;        /* Native functions keep the names of their symbols. */
    uint64_t max_stack;  /* A deeper stack keeps this many locations, and is cut; 0 for any. */
    bool progress;       /* Show it for long work, if standard error is a terminal. */

    /* Filters, or NULL. Lists are separated by commas; `dsos` and `symbols` test the sampled
     * location; `time` is START,END in seconds, where either may be empty. */
    const char *comms, *pids, *tids, *cpu_list, *dsos, *symbols, *time;

    const char *symfs, *kallsyms, *vmlinux;
};
