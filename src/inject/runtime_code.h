/*
 * The functions that frame readers found, in the form of JIT code, which is all that perf can name.
 * An interpreted function has no machine code, so it gets addresses that no process uses: one for
 * each of its lines that a stack has.
 */
#pragma once

#include "process/mixed_stacks.h"
#include "profile/input/recording.h"

struct runtime_code;

/* A frame of a mixed stack as perf is to see it. */
struct placed_frame {
    uint64_t address; /* as in a call chain */
    bool interrupted;
    struct place place; /* in a JIT image; without an image if the frame is a native one */
};

struct runtime_code *runtime_code_create(const struct recording *recording);
void runtime_code_destroy(struct runtime_code *code);

/* All frames must have been placed before the lines of their image are asked for. */
struct placed_frame runtime_code_place(struct runtime_code *code, const struct mixed_match *stack,
                                       const struct mixed_node *node);
