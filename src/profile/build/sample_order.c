/*
 * Samples are spread evenly over time, and arrive nearly in order. So one pass, which hardly misses
 * the cache, moves each into a short slice of time, and little is left to do within the slices.
 */
#include "profile/build/sample_order.h"

#include "base/sort.h"

enum { SAMPLES_PER_SLICE = 4 };

void profile_sort_samples(struct profile *profile)
{
    size_t count = profile->samples.count;
    if (count < 2)
        return;
    uint64_t first = UINT64_MAX, last = 0;
    vec_for_each (sample, &profile->samples) {
        first = MIN(first, sample->time);
        last = MAX(last, sample->time);
    }
    unsigned shift = 0;
    while ((last - first) >> shift > count / SAMPLES_PER_SLICE + 1)
        shift++;
    size_t slices = ((last - first) >> shift) + 1;

    /* Each slice's place for its next sample, which in the end is where the slice ends. */
    AUTO_FREE size_t *places = xcalloc(slices + 1, sizeof *places);
    vec_for_each (sample, &profile->samples)
        places[((sample->time - first) >> shift) + 1]++;
    for (size_t slice = 1; slice < slices; slice++)
        places[slice] += places[slice - 1];
    AUTO_FREE struct profile_sample *sliced = xreallocarray(NULL, count, sizeof *sliced);
    vec_for_each (sample, &profile->samples)
        sliced[places[(sample->time - first) >> shift]++] = *sample;

    VEC(struct keyed) order = {0};
    for (size_t slice = 0, start = 0; slice < slices; start = places[slice++]) {
        order.count = 0;
        for (size_t i = start; i < places[slice]; i++)
            vec_push(&order, (struct keyed){.key = sliced[i].time, .value = i});
        sort_keyed(order.items, order.count);
        for (size_t i = 0; i < order.count; i++)
            profile->samples.items[start + i] = sliced[order.items[i].value];
    }
    vec_deinit(&order);
}
