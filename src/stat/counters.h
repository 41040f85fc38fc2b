/* The kernel's counters for a list of events: opening and reading them. */
#pragma once

#include "events/open/event_open.h"
#include "stat/counts.h"

struct counters_options {
    bool inherit; /* Children are counted too. */
    bool on_exec; /* Counting starts when the thread calls exec. */
    bool name_threads;
};

/* A zeroed one is closed. */
struct counters {
    struct open_events opened; /* Each belongs to the counter with the same index. */
    struct counts counts;
};

/* They start disabled. An event that the machine lacks is marked, and is no failure. */
bool counters_open(struct counters *counters, struct event_list *events,
                   const struct event_target *target, const struct counters_options *options,
                   struct error *error);
void counters_close(struct counters *counters);

/* Updates the totals. The times in `counts` must be set first, since some events show them. */
bool counters_read(struct counters *counters, struct error *error);
