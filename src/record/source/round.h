/*
 * What a source of samples hands to the pipeline at one time, decoded. The source is the kernel
 * (source.h), or a test that makes rounds up. All pointers lead into the source's own buffers.
 */
#pragma once

#include "record/capture/snapshot.h"

struct round_sample {
    struct perf_sample sample;
    /* What was read of the process at that moment, or NULL. Whoever keeps it sets this to NULL. */
    struct snapshot *snapshot;
};

/* A zeroed one is empty. */
struct round {
    VEC(struct round_sample) samples;
    VEC(struct perf_sideband) sidebands; /* mappings, names, forks and exits, in no order */
    VEC(const uint8_t *) other_records;  /* These go to the output as they are. */
    /* No sample is later than this. Every sideband record that anything up to this time can depend
     * on is in this round or an earlier one. */
    uint64_t watermark;
    uint64_t reported_losses;   /* lost samples that `other_records` tell of */
    uint64_t unreported_losses; /* lost samples that no record tells of */
};

static inline void round_clear(struct round *round)
{
    vec_for_each (item, &round->samples)
        snapshot_destroy(item->snapshot);
    round->samples.count = round->sidebands.count = round->other_records.count = 0;
    round->reported_losses = round->unreported_losses = 0;
}

static inline void round_deinit(struct round *round)
{
    round_clear(round);
    vec_deinit(&round->samples);
    vec_deinit(&round->sidebands);
    vec_deinit(&round->other_records);
}
