/* Converts the times of a live dump, monotonic or from the CPU's counter, to the samples' clock. */
#pragma once

#include "base/util.h"

#include <time.h>

struct clock_reading {
    uint64_t counter, monotonic;
};

struct jit_clock {
    clockid_t clock;
    struct clock_reading first, latest;
    uint64_t offset; /* of the samples' clock from the monotonic one */
};

void jit_clock_init(struct jit_clock *clock, clockid_t samples_clock);

/* Call before converting times: the counter's rate is measured from the first reading to this. */
void jit_clock_update(struct jit_clock *clock);

uint64_t jit_clock_convert(const struct jit_clock *clock, uint64_t time, bool from_counter);
