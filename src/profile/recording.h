/* One input of a profile: its reader, and all that its side records have said so far. */
#pragma once

#include "process/pending_stack.h"
#include "profile/jit_sources.h"
#include "profile/profile.h"

struct recording {
    struct perf_reader *reader;
    const struct perf_info *info;
    struct warnings *warnings;
    struct image_store *images;
    struct timeline *timeline;
    struct jit_sources *jit;
    bool unwound_by_recorder; /* Its call chains say whether they are cut. */

    /* Of the current batch. */
    const struct perf_batch *batch;
    VEC(struct pending_stack) pending_stacks;
    struct map pending_by_sample;
};

/* Takes over `reader`. Gives NULL if that is NULL. */
struct recording *recording_create(struct perf_reader *reader,
                                   const struct profile_options *options,
                                   struct warnings *warnings);
void recording_destroy(struct recording *recording);

/* Reads the next batch and applies its side records. */
bool recording_advance(struct recording *recording, int wait_ms, struct error *error);

/* The rest of the sample's stack, if the recorder left that to us. */
const struct pending_stack *recording_pending_stack(const struct recording *recording,
                                                    const struct perf_sample *sample);

/* Whether its raw stacks are of a CPU that we can unwind. */
bool recording_can_unwind(const struct recording *recording);
