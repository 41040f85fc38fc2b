/* Copies of a kernel's sample record that take less room. Both take samples with copied stacks. */
#pragma once

#include "base/out.h"
#include "perfdata/records.h"

static inline size_t record_size(const uint8_t *record)
{
    return ((const struct perf_event_header *)record)->size;
}

/* Appends the sample without the part of its stack that the kernel left unfilled. */
void sample_append_trimmed(struct out *out, const struct perf_event_attr *attr,
                           const struct perf_sample *sample);

/* The most words that the chain of sample_append_with_chain may have. */
size_t sample_chain_room(const struct perf_event_attr *attr, const struct perf_sample *sample);

/* Appends the sample with another call chain, and without its registers and stack. */
void sample_append_with_chain(struct out *out, const struct perf_event_attr *attr,
                              const struct perf_sample *sample, const uint64_t *chain,
                              size_t chain_size);
