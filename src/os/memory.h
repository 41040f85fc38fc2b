/*
 * Reads another process's memory without stopping or tracing it. The process may change that
 * memory at any moment and may be hostile, so what is read is untrusted input.
 */
#pragma once

#include "base/out.h"

struct memory_range {
    uint64_t address;
    void *buffer;
    size_t size;
    bool was_read; /* Reading sets this. A range that is readable only in part counts as unread. */
};

/* One thread at a time uses this. */
struct process_memory {
    uint32_t tid;       /* any live thread of the process */
    uint32_t other_tid; /* takes over if that one has ended; or 0 */
    /* ESRCH or EPERM once a read has failed because the process is gone or closed to us; else 0. */
    int failure;
    /* If not 0, about how many more bytes may be read. `failure` then becomes E2BIG. */
    uint64_t allowance;
    /* Tests set this to read invented memory in place of a process's. */
    bool (*read_fake)(void *context, uint64_t address, void *buffer, size_t size);
    void *context;
};

/* ESRCH or EPERM if the process is gone or closed to us. A spent allowance gives 0. */
int memory_access_error(const struct process_memory *memory);

/*
 * Reads all the ranges, with one system call if all are readable. A call costs about as much as
 * five more ranges or pages do. True if all were read.
 */
bool memory_read_ranges(struct process_memory *memory, struct memory_range *ranges, size_t count);

bool memory_read(struct process_memory *memory, uint64_t address, void *buffer, size_t size);

/* These give 0 if the memory cannot be read. */
uint64_t memory_read_u64(struct process_memory *memory, uint64_t address);
uint32_t memory_read_u32(struct process_memory *memory, uint64_t address);

/* Reads up to the first page that is not readable, and gives the number of bytes read. */
size_t memory_read_some(struct process_memory *memory, uint64_t address, void *buffer, size_t size);
