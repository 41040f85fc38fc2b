/* Finds a function's part of an unwinding record, wherever its producer imagined the record to be.
 */
#pragma once

#include "jit/dump/records.h"
#include "jit/function.h"

/* The first load after the record, on which its addresses may depend. */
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
