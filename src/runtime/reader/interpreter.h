/*
 * Splicing for interpreters that keep their frames apart from the native stack.
 *
 * One native frame of the interpreter's loop runs a group of interpreted frames. The group goes
 * right outside that native frame, so the sampled instruction stays first, and a function is the
 * caller of all the native code that runs on its behalf:
 *
 *   native, innermost first:   sqrt  loop  qsort  loop  main
 *   groups:                    [compare]  [sort, <module>]
 *   mixed:                     sqrt  loop  compare  qsort  loop  sort  <module>  main
 *
 * Where the groups cannot be placed for certain, a FRAME_UNREAD stands in their place.
 */
#pragma once

#include "runtime/reader/frame_reader.h"

/* For a group that has no frame to show, such as one that its loop is only setting up. */
#define NO_FUNCTION UINT32_MAX

/* A snapshot is an array of these, innermost first. */
struct interpreted_frame {
    uint32_t function; /* from the function table, or NO_FUNCTION */
    uint32_t line;
    bool ends_group; /* It is the outermost frame that its loop runs. */
    /* With `ends_group`: the address of something in the native frame of that loop, or else 0. */
    uint64_t stack_address;
};

static inline void snapshot_add_frame(struct out *snapshot, struct interpreted_frame frame)
{
    out_bytes(snapshot, &frame, sizeof frame);
}

/* What a native frame is to the interpreter. */
enum frame_role {
    ROLE_NATIVE,   /* It runs no group, and stays. */
    ROLE_LOOP,     /* It runs one group. */
    ROLE_COMPILED, /* It is generated code that runs one group, which replaces it. */
    ROLE_STAND_IN, /* It only names an interpreted frame, and goes if those could be read. */
};

/* The role of native frame number `index`. */
typedef enum frame_role frame_classifier(const struct runtime_process *process,
                                         const struct splice_input *input, size_t index);

/*
 * Does the work of a reader's `splice`. A group with a stack address goes to the native frame that
 * holds this address. Other groups are paired in order with the frames whose role is to run one.
 * Without `classify`, those are the frames in the build's loop.
 */
void interpreter_splice(const struct runtime_process *process, const struct splice_input *input,
                        frame_classifier *classify, struct stack *mixed);
