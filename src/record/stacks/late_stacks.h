/*
 * The stacks that the recorder has left for a reader to finish. It keeps them until their JIT code
 * is as well known as it will ever be, so that it can tell how many the reader will find cut.
 */
#pragma once

#include "process/pending_stack.h"
#include "process/unwinder.h"

/* A zeroed one is empty. */
struct late_stacks {
    VEC_MEMBERS(struct late_stack);
    size_t bytes;
};

void late_stacks_deinit(struct late_stacks *stacks);

/* Copies the stack, and keeps `space` from being freed. */
void late_stacks_add(struct late_stacks *stacks, struct address_space *space,
                     const struct pending_stack *pending);

/*
 * Unwinds, as a reader would, those whose process has ended or for which there is no more room, or
 * with `all` every one. Drops them, and gives the number that stay cut.
 */
uint64_t late_stacks_settle(struct late_stacks *stacks, bool all);
