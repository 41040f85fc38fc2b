/* Accounts for the blocks that a native program allocates and frees. */
#pragma once

#include "block_table.h"
#include "sampler.h"

#include <stddef.h>

#define EXPORTED __attribute__((visibility("default")))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

struct heap_thread {
    struct sampler sampler;
    uint64_t slow_calls;
};

struct heap {
    struct settings settings;
    struct block_table blocks;
};

#pragma GCC visibility push(hidden)
extern _Thread_local struct heap_thread heap_thread;
extern struct heap heap;
#pragma GCC visibility pop

/* Reads the settings, if that has not been done. True if allocations are being sampled. */
bool heap_start(void);

/* The usual case: counts a block that is not sampled. If false, call heap_count_slowly. */
static inline bool heap_count_quickly(size_t size)
{
    uint64_t left = heap_thread.sampler.choice.left;
    if (UNLIKELY(size >= left || size >= heap.settings.interval))
        return false;
    heap_thread.sampler.choice.left = left - size;
    return true;
}

/* Gives `block`, which may be NULL. */
void *heap_count_slowly(void *block, size_t size);

/* It changes whenever this thread counts a block that is not empty. */
static inline uint64_t heap_mark(void)
{
    return heap_thread.sampler.choice.left + (heap_thread.slow_calls << 32);
}

/* Counts a block, unless the function that made it has called another of ours since `mark`. */
static inline void *heap_count_once(uint64_t mark, void *block, size_t size)
{
    if (mark != heap_mark() || !block || heap_count_quickly(size))
        return block;
    return heap_count_slowly(block, size);
}

/* Tells the recorder of the block's end, if it was sampled. Call it before the block is freed. */
void heap_forget(void *block);
