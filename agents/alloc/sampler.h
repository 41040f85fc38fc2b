/*
 * Chooses the allocations to sample. A thread's bytes are cut into intervals, and one byte of each
 * is chosen at random. A block that holds a chosen byte stands for the whole interval, and a block
 * of at least that size always stands for itself. So the estimates are unbiased, and vary less than
 * those of a Poisson process.
 */
#pragma once

#include "bell.h"

struct countdown {
    uint64_t left; /* bytes up to and including the chosen one; 0 before the first use */
    uint64_t rest; /* bytes of its interval after that */
};

/* One for each thread. A zeroed one is ready. */
struct sampler {
    struct countdown choice, thinning;
    uint64_t random;
    uint64_t next_due; /* when its samples so far would have ended, had they been evenly spaced */
};

/* The bytes that a block of this size stands for; 0 if it is not chosen. */
uint64_t sampler_choose(struct sampler *sampler, const struct settings *settings, uint64_t size);

/*
 * Drops some of the chosen blocks while the process has too many, and has the others stand for more
 * bytes. Gives those, or 0.
 */
uint64_t sampler_thin(struct sampler *sampler, const struct settings *settings, uint64_t bytes);

/* Call before each sample. In a burst that would overflow the recorder's ring, it sleeps. */
void sampler_pace(struct sampler *sampler, const struct settings *settings);
