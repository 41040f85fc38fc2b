/* Unwinds samples, on several threads if there are many, and writes them. */
#pragma once

#include "record/output/sampled_code.h"
#include "record/summary.h"

enum {
    /* How long a stack that stops in generated code waits for the runtime to describe it. */
    HOLD_MS = 300,
    HOLD_LIMIT = 64 << 20,
    /* Stack bytes that are embedded for a reader to finish: this much, and more for each sample. */
    PENDING_BUDGET = 128 << 20,
    PENDING_BUDGET_PER_SAMPLE = 256,
};

/* All are borrowed. */
struct sample_stage_parts {
    const struct perf_events *events; /* as opened */
    struct timeline *timeline;
    struct jit_capture *jit;
    struct sampled_code *code;
    struct perf_writer *writer;
    struct warnings *warnings;
    struct record_summary *summary;
    bool close_stack_holes; /* See record/stacks/stack_holes.h. */
};

struct sample_stage;

struct sample_stage *sample_stage_create(const struct sample_stage_parts *parts);
void sample_stage_destroy(struct sample_stage *stage);

/* Call when a mapping or a JIT function has been added. It is cheap. */
void sample_stage_invalidate(struct sample_stage *stage);

/* Writes or holds each sample. The timeline must have reached their times. */
void sample_stage_add(struct sample_stage *stage, const struct perf_sample *samples, size_t count);

/* Tries again, and writes, the samples that have waited long enough, or `all`. */
void sample_stage_release(struct sample_stage *stage, bool all);

/* The time of the oldest sample that is held, or UINT64_MAX. */
uint64_t sample_stage_oldest_held(const struct sample_stage *stage);
