/*
 * Finds a function's part of an unwinding record. The record's addresses are relative to where it
 * would lie in memory, and producers make different assumptions about that.
 */
#pragma once

#include "jit/dump/records.h"
#include "jit/function.h"

/* The anchor is the first load after the record. The record's addresses may depend on it. */
struct jit_anchor {
    uint64_t address, size;
};

/*
 * Sets the `frames` of `function`, which is the anchor or a later load of its batch. They are
 * copied to `arena`.
 */
void jit_function_select_frames(struct jit_function *function,
                                const struct jit_unwinding_info *info, bool swap,
                                struct jit_anchor anchor, struct arena *arena);
