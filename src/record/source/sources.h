/* The kernel's end of a recording: the events, open on their target, and their rings. */
#pragma once

#include "record/options.h"
#include "record/source/rings.h"

/* A zeroed one is closed. */
struct sources {
    struct target target;
    struct event_list tracking_list; /* its one event */
    struct open_events sampling, tracking;
    struct rings rings;
    struct perf_events as_opened;  /* describes the records in the rings */
    struct perf_events as_written; /* and in the file */
    /* Threads appeared while attaching, and may both have inherited events and got their own. */
    bool may_duplicate;
};

/*
 * Opens everything, disabled, on the target of `options`, or if it has none on `command_pid`.
 * Deinit `sources` either way.
 */
bool sources_init(struct sources *sources, struct record_options *options, int command_pid,
                  struct error *error);
void sources_deinit(struct sources *sources);

/* Gives back the descriptors and rings. The descriptions stay. */
void sources_close(struct sources *sources);

/*
 * The kernel's own count of lost samples; 0 if it keeps none. Besides those that found their ring
 * full, some kernels count the ticks for which a timer came too late.
 */
uint64_t sources_count_lost(const struct sources *sources);

/* Whether the kernel has counted the loss of a record that is not a sample. */
bool sources_lost_sidebands(const struct sources *sources);
