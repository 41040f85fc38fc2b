/*
 * Tells what each control frame of a copied Ruby stack is, and which method it belongs to.
 *
 * A frame's environment has its kind, and for a method the method's entry. That of a block points
 * to the environment around it, which may have moved to the heap. These chains are followed for all
 * frames side by side, with one system call for each step.
 */
#pragma once

#include "runtime/ruby/context.h"
#include "runtime/ruby/functions.h"

enum ruby_frame_kind {
    RUBY_FRAME_BROKEN, /* It makes no sense, or cannot be read. */
    RUBY_FRAME_HIDDEN, /* Ruby's backtraces do not show it. */
    RUBY_FRAME_METHOD,
    RUBY_FRAME_C_METHOD,
    RUBY_FRAME_RESCUE, /* a `rescue` or `ensure` clause of the frame that follows */
    RUBY_FRAME_OTHER,  /* a block, a class body, a script or an `eval` */
};

struct ruby_frame {
    enum ruby_frame_kind kind;
    bool ends_group;
    uint64_t pc;
    uint64_t jit_return; /* where YJIT's code for it returns to; 0 if the interpreter called it */
    struct ruby_function_key key;

    /* While its chain is followed: what to read next, or 0. */
    uint64_t next;
    bool next_is_object, is_classified;
    size_t request;
};

struct ruby_frames {
    VEC(struct ruby_frame) list; /* innermost first */
    VEC(struct memory_range) requests;
    VEC(struct ruby_object) answers;
};

void ruby_frames_deinit(struct ruby_frames *frames);

void ruby_frames_resolve(struct ruby_frames *frames, struct ruby_heap *heap,
                         const struct ruby_contexts *contexts);
