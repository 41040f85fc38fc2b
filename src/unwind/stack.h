/* A thread's stack as a list of frames, and the reason why the list ends where it does. */
#pragma once

#include "base/util.h"

enum { STACK_MAX_DEPTH = 4096 };

enum stack_end {
    STACK_REACHED_ROOT, /* Only such a stack is whole. */
    STACK_COPY_ENDED,   /* The copied bytes ran out. */
    STACK_NO_RULE,      /* The last frame is in code without a rule, perhaps not yet known. */
    STACK_BAD_FRAME,    /* The next step gave what cannot be a frame. */
    STACK_TOO_DEEP,
};

enum frame_kind {
    FRAME_RETURN,      /* The address is where a call returns to. */
    FRAME_INTERRUPTED, /* The address is that of the next instruction to run. */
    FRAME_RUNTIME, /* The address holds a function of runtime/function_table.h and a position. */
    FRAME_UNREAD,  /* It stands for frames of a runtime that could not be read. */
};

struct stack_frame {
    uint64_t address; /* 0 for a caller that is known only to exist */
    uint64_t sp, fp;  /* The stack and frame pointer in this frame, or 0 where unknown. */
    enum frame_kind kind;
};

struct stack {
    enum stack_end end;
    size_t depth;
    struct stack_frame frames[STACK_MAX_DEPTH]; /* innermost first */
};

/* An address inside the instruction that a native frame is executing. */
static inline uint64_t frame_code_address(const struct stack_frame *frame)
{
    return frame->address - (frame->kind == FRAME_RETURN);
}

/* A stack that has no room left ends as too deep. */
static inline void stack_push(struct stack *stack, struct stack_frame frame)
{
    if (stack->depth < STACK_MAX_DEPTH)
        stack->frames[stack->depth++] = frame;
    else
        stack->end = STACK_TOO_DEEP;
}
