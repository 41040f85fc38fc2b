/* What a profile is to hold, and which samples go into it. */
#pragma once

#include "base/util.h"

/* Which frames the stacks of a profile have. */
enum frame_view {
    FRAMES_ALL,
    FRAMES_PROGRAM,   /* A runtime's own frames are hidden, and inlined functions stand alone. */
    FRAMES_AUTOMATIC, /* FRAMES_PROGRAM if a runtime's functions were sampled, else FRAMES_ALL */
};

/* What else of a sample can keep entries apart; see profile/detail.h. */
enum detail_part {
    DETAIL_MODE = 1 << 0,
    DETAIL_WEIGHT = 1 << 1,
    DETAIL_LATENCY = 1 << 2,
    DETAIL_DATA_SOURCE = 1 << 3,
    DETAIL_DATA_ADDRESS = 1 << 4,
    DETAIL_DATA_OBJECT = 1 << 5,
    DETAIL_PHYSICAL_ADDRESS = 1 << 6,
    DETAIL_PAGE_SIZES = 1 << 7,
    DETAIL_TRACE = 1 << 8,
    DETAIL_TRACE_FIELDS = 1 << 9,
    DETAIL_BRANCH = 1 << 10, /* Each branch of a sample then counts as a sample of period 1. */
    DETAIL_BRANCH_STACK = 1 << 11, /* All of them, for a sample that stays one. */
};

/* What makes a frame of a call graph. */
enum frame_key { FRAME_BY_FUNCTION, FRAME_BY_LINE, FRAME_BY_ADDRESS };

struct profile_options {
    unsigned jobs;
    bool stacks;           /* Otherwise a stack is just the sampled location. */
    bool inlines;          /* Inlined functions become frames. */
    bool jit_inlines;      /* The same, but only in JIT code, where it costs little. */
    bool lines;            /* Frames get their file and line. */
    bool cpus;             /* Entries are kept apart by CPU. */
    bool classes;          /* Entries are kept apart by the class of an allocated object. */
    bool cgroups;          /* Entries are kept apart by cgroup. */
    bool data_addresses;   /* Entries are kept apart by sampled data address. */
    bool samples;          /* Fill `samples`, which takes memory for each one. */
    bool keeps_sidebands;  /* Merged recordings keep theirs, as a single one does. */
    bool frees_ended;      /* A stream drops ended processes. Only for Hotline's own recorder. */
    bool separates_cores;  /* A hybrid CPU's event for each kind of core stays on its own. */
    bool mangled;          /* Native functions keep the names of their symbols. */
    uint64_t max_stack;    /* A deeper stack keeps this many locations, and is cut; 0 for any. */
    uint64_t time_quantum; /* Entries are kept apart by slices of this many nanoseconds; or 0. */
    unsigned details;      /* enum detail_part; not for the pieces of a stream */
    bool weighs;           /* A sample's weight, or 1 without one, takes the place of its period. */
    /* Code without a name or a line is told apart by its address, and is not all one "unknown". */
    bool locates_unknown;
    bool splits_unknown; /* Without that, each address of such code is a function of its own. */
    /* The view reads no machine code and asks images only about the profile's locations, so merged
     * recordings need not keep their runtimes' functions whole. */
    bool only_names;
    /* An input may be folded stacks, pprof or jsonl. Those add nothing to `samples`. */
    bool takes_sums;
    bool progress; /* Show it for long work, if standard error is a terminal. */

    /* For recordings of waits. profile_options_choose_event sets the first three. */
    bool waits;               /* Waits have their state, and are told from running time. */
    bool waits_from_switches; /* sched_switch and switch records make the event offcpu-time. */
    bool wall;                /* Add the event wall, which is running and waiting together. */
    bool leaves_out_idle;     /* Idle threads are not in that event. */
    bool wakers;              /* Waits are kept apart by what ended them. */

    /* Filters, or NULL. Lists are separated by commas; `dsos` and `symbols` test the sampled
     * location, as transform/selection.h says; `time` is START,END in seconds, where either may be
     * empty. */
    const char *comms, *pids, *tids, *cpu_list, *dsos, *symbols, *time;
    const char *cgroup_list; /* paths; a cgroup below one of them passes too */
    uint64_t since, until;   /* in nanoseconds since 1970, or 0; `until` itself is left out */

    /* The pieces of a folder are one run. Without these, each recording is a run of its own. */
    const uint32_t *runs;         /* the run of each recording, rising from 0 */
    const char *const *run_paths; /* of each run */

    /* The stack transform. Stacks are read if it needs them, whatever `stacks` says. */
    enum frame_view frames;
    const char *focus, *ignore, *hide; /* extended regular expressions, or NULL */
    const char *parent;                /* likewise, for the functions that are `is_parent` */
    bool outermost_parent; /* Of several in a stack, that one counts, and not the innermost. */
    bool needs_parent;     /* Samples with none of those in their stacks are left out. */
    bool hides_unnamed;    /* Samples and frames without a name are left out. */
    enum frame_key frame_key;
    bool merges_pools;      /* With the program's frames, numbered threads share their rows. */
    bool can_switch_frames; /* Keep what profile_switch_frames needs. */

    const char *symfs, *kallsyms, *vmlinux, *btf;
    const char *source_dir; /* where the page looks for source files first, or NULL */
};

/* Whether the transform may look at every frame, so that inlined functions matter to it. */
static inline bool profile_options_transform_stacks(const struct profile_options *options)
{
    return options->frames != FRAMES_ALL || options->focus || options->ignore || options->hide ||
           options->parent;
}
