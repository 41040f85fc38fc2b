/*
 * Finds the execution context that a sampled thread runs, and copies its Ruby stack.
 *
 * Every fiber has a context, and the interpreter's loop keeps a pointer to it in its native frame.
 * The right one is the one whose native stack holds the sample's stack pointer. That needs no
 * thread ids and no list of threads, so it also works for Ractors and in other PID namespaces.
 */
#pragma once

#include "runtime/ruby/build.h"

/* A piece of the process's memory. */
struct memory_copy {
    uint64_t address;
    struct out bytes;
};

/* What the last sample of a thread found. With it, one system call usually copies everything. */
struct context_hint {
    uint32_t tid;
    uint64_t context;
    uint64_t stack_start, stack_end; /* of the Ruby stack */
    uint64_t frame_bytes, value_bytes;
};

struct ruby_contexts {
    struct context_hint hints[256]; /* by the low bits of the thread id */
    /* The control frames, innermost first. They grow down from the end of the Ruby stack. */
    struct bytes frames;
    struct memory_copy frame_copy;
    /* Some or all of the values, which grow up from its start. */
    struct memory_copy values;
    struct out native_stack;
};

/* The members of rb_control_frame_t that all versions have at its start. */
struct control_frame {
    uint64_t pc, sp, iseq, self, environment;
};

void ruby_contexts_deinit(struct ruby_contexts *contexts);

/* Sets `frames` and `values`. A thread that runs no Ruby code has no frames. */
bool ruby_contexts_copy_stack(struct ruby_contexts *contexts, const struct runtime_process *process,
                              const struct sampled_thread *thread);
