/* Turns the Ruby stack of a sampled thread into a snapshot of named frames. */
#pragma once

#include "runtime/ruby/functions.h"

/* A snapshot is an array of these, innermost first. */
struct captured_frame {
    uint32_t numbers[TIER_COUNT]; /* of its function in each tier */
    uint32_t line;
    bool ends_group; /* It is the outermost frame that its rb_vm_exec runs. */
    bool is_c_method;
    bool has_yjit_caller;    /* Its caller is YJIT's code, and continues as that. */
    uint64_t c_function;     /* of a C method; 0 if unknown */
    uint64_t iseq, bytecode; /* of Ruby code */
};

void *ruby_cache_create(struct runtime_process *process);
void ruby_cache_destroy(void *cache);

bool ruby_capture(void *cache, const struct sampled_thread *thread, struct out *snapshot);
