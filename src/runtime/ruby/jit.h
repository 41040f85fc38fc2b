/* The code that YJIT and ZJIT generate: where it is, how to step out of it, and its lines. */
#pragma once

#include "runtime/ruby/functions.h"

/* These keep the state of a process, which is its `shared`. Any threads may call the rest. */
void *ruby_jit_create(const struct runtime_process *process);
void ruby_jit_destroy(void *shared);

/* Where YJIT's code returns to C; 0 until a sample has shown that. */
uint64_t ruby_jit_exit(const struct runtime_process *process);
/* Offers the `jit_return` of a frame that C may have called. */
void ruby_jit_learn_exit(const struct runtime_process *process, struct process_memory *memory,
                         uint64_t address);

/* Whose generated code lies at `address`; TIER_INTERPRETED if it is not Ruby's. */
enum ruby_tier ruby_jit_tier_at(const struct runtime_process *process,
                                struct process_memory *memory, uint64_t address);

bool ruby_jit_find_rule(struct runtime_process *process, struct process_memory *memory,
                        uint64_t address, bool interrupted, struct unwind_rule *rule);

/* The line that a native frame in YJIT's code for `iseq` runs; 0 if its code does not show it. */
uint32_t ruby_jit_find_line(const struct runtime_process *process, struct process_memory *memory,
                            const struct stack_frame *frame, uint64_t iseq, uint64_t bytecode);
