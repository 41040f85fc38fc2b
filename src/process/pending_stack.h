/*
 * EMBEDDED_STACK: the rest of a stack that the recorder could not finish, because it runs through
 * JIT code that was not yet known. The sample with the same thread and time has the frames up to
 * and including that one, and the cut mark. The reader unwinds the rest.
 */
#pragma once

#include "base/out.h"
#include "unwind/walk.h"

struct pending_stack {
    uint32_t tid;
    uint64_t time;
    struct unwind_input input; /* its registers, `resumed` and stack */
};

void pending_stack_encode(const struct pending_stack *pending, struct out *payload);

/* False if damaged. The stack points into `payload`. */
bool pending_stack_decode(struct bytes payload, const struct arch *arch,
                          struct pending_stack *pending);
