/*
 * Samples the threads that wake our threads, which takes privileges. A sample costs the program
 * some microseconds, so where there are more wake-ups than ticks, they are sampled only part of the
 * time.
 */
#pragma once

#include "events/open/event_open.h"
#include "record/options.h"

/* A zeroed one is closed, and takes no samples. */
struct wakeups {
    struct event_list list; /* its one event, or none */
    struct open_events opened;
    uint32_t tid_offset; /* of the woken thread's id, in the raw data */

    bool is_enabled;
    uint64_t paid_at; /* when the samples so far will have been paid for by ticks */
};

/* Leaves the list empty if this user or this machine cannot have them. */
void wakeups_describe(struct wakeups *wakeups, const struct record_options *options);
void wakeups_deinit(struct wakeups *wakeups);

/* 0 if the sample does not say. */
uint32_t wakeups_woken_tid(const struct wakeups *wakeups, const struct perf_sample *sample);

/*
 * Call often, with the cost in time of the samples since the last call. Turns sampling on if it is
 * `wanted` and paid for, and otherwise off. True if that changed anything.
 */
bool wakeups_regulate(struct wakeups *wakeups, bool wanted, uint64_t cost_ns);
