/* Compares the samples with the time that the target has used, and says why they fall short. */
#pragma once

#include "base/map.h"
#include "perfdata/records.h"
#include "record/options.h"

/* In nanoseconds, while the target was sampled. All are 0 where that is not known. */
struct time_used {
    uint64_t elapsed, user, kernel;
};

/* A zeroed one is ready. */
struct coverage {
    struct u64s samples; /* of each event */
    uint64_t new_threads;
    struct map starting; /* the names of the threads that are in an exec, by their ids */
    char *dropped;       /* the name of the first program whose events the kernel took away */
};

void coverage_deinit(struct coverage *coverage);

/* Call for each sideband record, in time order. */
void coverage_observe(struct coverage *coverage, const struct perf_sideband *sideband);

void coverage_add_sample(struct coverage *coverage, uint32_t event);

/* Adds to the options' warnings. `lost` is the number of lost samples. */
void coverage_explain(const struct coverage *coverage, const struct record_options *options,
                      const struct time_used *used, uint64_t lost);
