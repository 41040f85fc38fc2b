/* Reads the clock by which the kernel stamps samples. */
#pragma once

#include "os/process.h"

struct sample_clock {
    clockid_t id;
    uint64_t offset; /* how far our own clock is ahead of the samples' */
};

static inline struct sample_clock sample_clock_make(clockid_t id)
{
    return (struct sample_clock){.id = id, .offset = own_clock_offset(id)};
}

static inline uint64_t sample_clock_now(struct sample_clock clock)
{
    return clock_ns(clock.id) - clock.offset;
}
