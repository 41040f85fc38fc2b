/* The code that has been reported and not unloaded: ranges that do not overlap. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct compiled_range {
    uintptr_t start;
    size_t size;
    const void *method; /* NULL for a stub */
};

/* A zeroed set is empty. */
struct code_ranges {
    void *tree;
};

void code_ranges_deinit(struct code_ranges *ranges);

/* Replaces whatever it overlaps. If memory runs out, the range is only forgotten. */
void code_ranges_add(struct code_ranges *ranges, struct compiled_range range);

/* One of those that overlap `range`, or NULL. */
struct compiled_range *code_ranges_find(const struct code_ranges *ranges,
                                        struct compiled_range range);

/* Frees `found`. */
void code_ranges_remove(struct code_ranges *ranges, struct compiled_range *found);
