/* Turns the sample of a wait into what it adds to a profile. One for each worker and recording. */
#pragma once

#include "profile/build/stack_reader.h"

/* What a sample adds. A wait may be cut to the chosen times, or into slices of time. */
struct sample_share {
    uint32_t event;
    uint32_t wait; /* or NO_ID */
    uint64_t start, end, period;
};

/* With its first four members set, one is ready. */
struct wait_reader {
    struct builder *builder;
    const struct recording *recording;
    struct stack_reader *stacks;
    uint32_t event; /* from wait_reader_get_event */

    VEC(struct sample_share) shares; /* of the last sample */
    struct u32s waker_locations;
};

void wait_reader_deinit(struct wait_reader *reader);

/* The profile's event for the recording's waits. `event_ids` are those of its other events. */
uint32_t wait_reader_get_event(struct profile *profile, const struct recording *recording,
                               const uint32_t *event_ids);

/* Replaces `shares`. The sample's event must be that of the recording's waits. */
void wait_reader_read(struct wait_reader *reader, const struct perf_sample *sample);
