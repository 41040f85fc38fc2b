/* The tracing JIT's table of traces, which tells where the interpreter goes on after each exit. */
#pragma once

#include "runtime/reader/frame_reader.h"

/* It is zero if it was not found. */
struct php_traces {
    uint64_t address;
    const struct trace_shape *shape;
};

/*
 * The table has no exported name, so this looks among `variables` for a pointer to it. All that the
 * JIT keeps, its code too, is in `shared`.
 */
bool php_traces_find(struct php_traces *traces, struct process_memory *memory,
                     struct address_range variables, struct address_range shared);

/* The instruction that an exit of the trace around `code_address` leads to, or 0. */
uint64_t php_traces_exit_instruction(const struct php_traces *traces, struct process_memory *memory,
                                     struct address_range shared, uint64_t code_address,
                                     uint32_t exit);
