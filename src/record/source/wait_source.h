/* The part of the source for --off-cpu: runs the visitor, and fills in the waits of each round. */
#pragma once

#include "record/source/round.h"
#include "record/source/sampling_events.h"
#include "record/source/visitor.h"

/* A zeroed one does nothing. */
struct wait_source {
    const struct record_options *options;
    struct sampling_events *events;
    struct sample_clock clock;
    struct drain *drain;
    struct visitor *visitor;

    pthread_mutex_t lock; /* for the rest, and the state of the wake-ups */
    bool is_started;
    VEC(struct wait_mark) marks; /* for the next round */
};

/* All arguments must outlive it. */
bool wait_source_init(struct wait_source *source, const struct record_options *options,
                      struct sampling_events *events, struct drain *drain,
                      struct capture_targets *targets, struct error *error);
void wait_source_deinit(struct wait_source *source);

/* Stopping first reads the waits that are under way. */
void wait_source_enable(struct wait_source *source, bool enable);

/* The round must have its samples and sideband records. It borrows from `contents`. */
void wait_source_fill_round(struct wait_source *source, const struct ring_contents *contents,
                            struct round *round);

/* Passes on the requests that the pipeline has left in the round. */
void wait_source_take_requests(struct wait_source *source, struct round *round);
