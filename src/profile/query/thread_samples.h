/* The samples of a metric, thread by thread, for the views that show time. */
#pragma once

#include "profile/query/cost.h"

struct thread_samples {
    const struct profile_thread *thread;        /* under the last name that it had */
    uint64_t start_time;                        /* of its recording, to which times are relative */
    VEC(const struct profile_sample *) samples; /* by time */
    struct cost cost;
};

struct threads_samples {
    VEC_MEMBERS(struct thread_samples); /* the busiest first */
};

/* The profile must have `samples`. */
void threads_samples_init(struct threads_samples *threads, const struct profile *profile,
                          const struct cost_metric *metric);
void threads_samples_deinit(struct threads_samples *threads);
