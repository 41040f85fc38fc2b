/*
 * Follows the branches of machine code and works out the shape of its frame at each instruction.
 * This covers prologues, epilogues and stubs alike, with no knowledge of what a JDK version emits.
 */
#pragma once

#include <buffer.h>

/* Distances in bytes below the CFA, which is where the stack pointer was before the call. */
struct frame_shape {
    int32_t sp;       /* 0 if unknown */
    int32_t fp;       /* 0 unless rbp points into the frame */
    int32_t saved_fp; /* 0 while the caller's rbp is still in its register */
    int32_t rax;      /* 0 unless rax holds the value that rsp had before it was aligned */

    /* A stub that aligns rsp and needs rbp for its work keeps that value at rsp + `slot`. */
    int32_t saved_sp; /* 0 if there is none */
    int32_t slot;
};

static inline bool frame_shape_equal(struct frame_shape a, struct frame_shape b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

#define FRAME_SHAPE_AT_ENTRY ((struct frame_shape){.sp = 8})

enum { MAX_FRAME_SHAPES = 256 };

struct stack_flow {
    const uint8_t *code;
    size_t size;
    uint8_t *marks; /* for each byte, an index into `shapes`; 0 if it was not reached */
    struct frame_shape shapes[MAX_FRAME_SHAPES];
    size_t shape_count;
    struct buffer branches; /* still to be followed */
};

/* False if memory ran out. */
bool stack_flow_init(struct stack_flow *flow, const uint8_t *code, size_t size);
void stack_flow_deinit(struct stack_flow *flow);

/* Marks the code that is reached from `offset`, and has no mark yet. Any offset is safe. */
void stack_flow_follow(struct stack_flow *flow, size_t offset, struct frame_shape shape);
