/*
 * The thread that empties the rings. It only copies, so that it keeps up however long unwinding or
 * the disk may take. What it has copied is handed over in rounds.
 */
#pragma once

#include "base/out.h"
#include "perfdata/events.h"
#include "record/source/rings.h"

/* The most that waits for the recorder. What comes beyond is dropped, and counted. */
enum { DRAIN_SAMPLE_LIMIT = 256 << 20, DRAIN_SIDEBAND_LIMIT = 64 << 20 };

/* A zeroed one is empty. */
struct round {
    struct out samples;   /* the records of the sample rings, with their stacks trimmed */
    struct out sidebands; /* the records of the tracking event, in no order */
    /* No sample is later. Every sideband record that anything up to this time can depend on is in
     * this round or an earlier one. */
    uint64_t watermark;
    uint64_t dropped_samples, dropped_sidebands;
};

void round_deinit(struct round *round);

struct drain;

/* Makes a round at least every `interval_ms`. The rings and events must outlive it. */
struct drain *drain_create(struct rings *rings, const struct perf_events *events, int interval_ms,
                           struct error *error);
void drain_destroy(struct drain *drain);

/* Readable when there is a round to take. */
int drain_fd(const struct drain *drain);

/* Exchanges `round`, which has been dealt with, for all that has come since. */
void drain_take(struct drain *drain, struct round *round);

/* Ends the thread and empties the rings once more. The next round is the last. */
void drain_stop(struct drain *drain);

/*
 * As far as it is permitted, has the calling thread and those that it starts scheduled at once,
 * even among thousands that are busy.
 */
void thread_make_urgent(void);
