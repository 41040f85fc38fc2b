/*
 * Decides which mapping records to add, and where. perf lets the latest mapping win, and the
 * kernel reports a whole anonymous region again whenever it grows. So a function is mapped just
 * before the first sample that needs it, and again whenever something has covered it since. Each
 * record takes the time of its sample, which keeps the file's rounds valid.
 */
#pragma once

#include "inject/sampled.h"

struct added_mapping {
    const struct jit_sample *before;
    uint32_t function;
    uint32_t order;
};

struct added_mappings {
    VEC_MEMBERS(struct added_mapping); /* those for one record are together */
    struct map first_by_record;
};

/*
 * Builds each function's unwind data. perf 6.1 reads it through the process's mappings, so for raw
 * stacks it gets a place where it hides no sampled code and no file.
 */
void mappings_place_unwind_data(struct sampled *sampled, const struct perf_batch *batch);

void mappings_plan(struct added_mappings *added, const struct sampled *sampled,
                   const struct perf_batch *batch);
void added_mappings_deinit(struct added_mappings *added);
