/* Raw counts, whether read from the kernel or from a file: one for each event, CPU and thread. */
#pragma once

#include "events/syntax/event_list.h"

struct reading {
    uint64_t value;
    uint64_t enabled; /* nanoseconds for which the event was enabled */
    uint64_t running; /* nanoseconds on a counter, which are fewer if it was multiplexed */
};

struct counter {
    uint32_t event;
    uint32_t thread; /* index into `threads` */
    int cpu;         /* or -1 */
    uint64_t id;
    struct reading total;
    struct reading earlier; /* the total when this interval began */
};

struct counted_thread {
    int tid; /* -1 for any */
    char name[16];
};

/* Where a CPU is. What is unknown is -1. */
struct cpu_place {
    int socket, die, core, node;
};

struct counts {
    const struct event_list *events;
    VEC(struct counter) counters;
    VEC(struct counted_thread) threads; /* at least one */
    struct u32s cpus;                   /* none for any */
    VEC(struct cpu_place) places;       /* by CPU number; filled only where needed */

    uint64_t time_ns;    /* since counting began */
    uint64_t elapsed_ns; /* the part of that for which the events were on */
    uint64_t earlier_elapsed_ns;
    bool has_usage; /* The command that was counted has ended, and used this much: */
    uint64_t user_ns, system_ns;
};

void counts_deinit(struct counts *counts);

/* Adds zeroed counters for every event that has none, so that it is still shown. */
void counts_fill_gaps(struct counts *counts);

void counts_begin_interval(struct counts *counts);

/* Fills `places` from sysfs. */
void counts_locate_cpus(struct counts *counts, const struct machine *machine);
