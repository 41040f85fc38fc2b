/*
 * The thread that takes the snapshots for one CPU. It is pinned to that CPU and woken by each
 * sample there, so its wake-up displaces the sampled thread, which then stands still while it is
 * read. The program is never signalled, stopped or traced.
 *
 * It only looks at the CPU's ring. Emptying that is left to the drain.
 */
#pragma once

#include "events/open/ring.h"
#include "record/capture/sample_clock.h"
#include "record/capture/targets.h"
#include "record/capture/vouch.h"

/* All pointers are borrowed. */
struct observer_options {
    int cpu;
    const struct ring *ring;
    const struct perf_events *events; /* as opened */
    struct capture_targets *targets;
    struct sample_clock clock;
    int wake_fd; /* an eventfd for when many snapshots wait, or the ring is half full */
};

struct observer;

/* NULL if we may not run on that CPU. */
struct observer *observer_create(const struct observer_options *options);
void observer_destroy(struct observer *observer);

/* From now on, each sample of the event wakes the observer; or no longer does. */
void observer_listen(const struct observer *observer, int event_fd, bool listen);

/* Whether it has looked at all records up to this position of the ring. If not, it is woken. */
bool observer_has_reached(struct observer *observer, uint64_t position);

/* Moves the snapshots that it has finished to the end of `snapshots`. */
void observer_collect(struct observer *observer, struct snapshots *snapshots);
