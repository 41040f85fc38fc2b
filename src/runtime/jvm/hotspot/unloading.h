/*
 * Decides whether code or a method that is read some time after a sample is what the sample saw.
 *
 * HotSpot frees either only in a pass of the collector or the sweeper, and only if it was on no
 * stack when that pass began. So what a sample saw is still there unless a pass has begun since.
 * If one has, a thing counts only if it was seen both before and after the sample.
 */
#pragma once

#include "runtime/jvm/hotspot/layout.h"

/* Times are those of CLOCK_MONOTONIC. A zeroed struct is ready. */
struct unloading {
    uint64_t passes;      /* that had begun at `polled_at` */
    uint64_t polled_at;   /* or 0 */
    uint64_t quiet_since; /* No pass began between this time and `polled_at`. */
};

/* When one cached thing is known to have been at its address. */
struct sighting {
    uint64_t first, last;
    bool was_on_stack;
    uint64_t passes; /* that had begun when it was last on a stack */
};

/* For a thing whose reading began at `start` and has just ended. */
static inline struct sighting sighting_since(uint64_t start)
{
    return (struct sighting){.first = monotonic_ns(), .last = start};
}

/* Makes sure that the passes are known up to `time`, which is not in the future. */
void unloading_poll(struct unloading *unloading, const struct vm *vm, uint64_t time);

/* False if the thing must be read again before it is used for a sample of `time`. */
bool unloading_is_current(struct unloading *unloading, const struct vm *vm,
                          const struct sighting *sighting, uint64_t time);

/* Whether a current thing, at which a sample of `time` points, was there at that time. */
bool unloading_confirm(struct unloading *unloading, const struct vm *vm, struct sighting *sighting,
                       uint64_t time);
