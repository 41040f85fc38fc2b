/* Turns one sample's addresses into locations. One for each worker and recording. */
#pragma once

#include "profile/builder.h"

struct stack_reader;

/* `first_image` is where the recording's images start in builder->images. */
struct stack_reader *stack_reader_create(struct builder *builder, const struct recording *recording,
                                         uint32_t first_image);
void stack_reader_destroy(struct stack_reader *reader);

/* The id of the sampled location. `space` may be NULL. */
uint32_t stack_reader_locate(struct stack_reader *reader, const struct perf_sample *sample,
                             const struct address_space *space);

/* Appends the key of its whole stack, as builder.h describes that. */
void stack_reader_read(struct stack_reader *reader, const struct perf_sample *sample,
                       const struct address_space *space, struct u32s *keys);

static inline bool attr_has_raw_stacks(const struct perf_event_attr *attr)
{
    return (attr->sample_type & PERF_SAMPLE_REGS_USER) &&
           (attr->sample_type & PERF_SAMPLE_STACK_USER);
}

static inline bool attr_has_stacks(const struct perf_event_attr *attr)
{
    return (attr->sample_type & PERF_SAMPLE_CALLCHAIN) || attr_has_raw_stacks(attr);
}
