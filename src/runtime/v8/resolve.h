/*
 * Tells which code the frames of one thread run.
 *
 * The stack copy is exact, but it holds only addresses. The collector moves and frees what they
 * point to, and freed objects stay readable, so a known address proves nothing. What counts is
 * that a frame's function object leads to the same function as its bytecode or machine code does.
 */
#pragma once

#include "runtime/v8/isolate.h"

enum v8_proof {
    V8_PROVEN,
    V8_IF_VOUCHED,  /* The code was there when we read it. */
    V8_IF_ENCLOSED, /* It was there once. Other samples, before and after, must prove it. */
};

enum v8_frame_role {
    V8_CALLER,
    V8_SAMPLED,
    /* The sampled code may have no frame, so that the frame pointer is its caller's and the chain
     * skips that caller. This is a guess at it, which holds only if the frame's function agrees. */
    V8_SKIPPED_CALLER,
};

struct v8_frame {
    uint64_t pc, fp; /* A return address stays as it is. The frame pointer may be 0. */
    enum v8_frame_role role;
    bool is_interpreted;
    bool is_generated; /* The code is known to lie in no file. */

    /* The answer. */
    bool owns_fp; /* The function in the frame at `fp` is this one. */
    enum v8_proof proof;
    uint32_t offset;                /* in the code, or V8_NO_POSITION */
    struct v8_placement *placement; /* NULL if unknown */
};

/*
 * Fills in the answers, under the isolate's lock. If all the code is known and has not moved, this
 * makes one system call.
 */
void v8_resolve_frames(struct v8_isolate *isolate, const struct sampled_thread *thread,
                       struct v8_frame *frames, size_t count);

static inline uint64_t v8_frame_address(const struct v8_frame *frame)
{
    return frame->pc - (frame->role != V8_SAMPLED);
}

/* 0 if it lies outside the stack copy. */
static inline v8_value v8_frame_slot(const struct sampled_thread *thread, uint64_t fp, int slot)
{
    v8_value value = 0;
    sampled_thread_read_stack(thread, fp + (uint64_t)slot, &value, sizeof value);
    return value;
}

/* Whether the answer holds for the sample. Takes no lock. */
bool v8_frame_is_certain(const struct v8_frame *frame, uint64_t time, bool vouched);

/* Whether the frame at `fp` is of a function that has a script, unlike a built-in one. */
bool v8_frame_may_run_script(struct v8_isolate *isolate, const struct sampled_thread *thread,
                             uint64_t fp);
