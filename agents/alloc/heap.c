#include "heap.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum state { NOT_STARTED, STARTING, SAMPLING, IDLE };

_Thread_local struct heap_thread heap_thread;
struct heap heap;

static _Atomic enum state state;
static _Atomic uint64_t last_number;

bool heap_start(void)
{
    /* The loader allocates before the C library has set the environment. */
    enum state expected = NOT_STARTED;
    if (state != NOT_STARTED || !environ ||
        !atomic_compare_exchange_strong(&state, &expected, STARTING))
        return state == SAMPLING;
    int saved_errno = errno;
    bool samples =
        settings_parse(getenv(ALLOC_SETTINGS_VARIABLE), &heap.settings) && bell_install();
    if (samples)
        block_table_init(&heap.blocks);
    else
        heap.settings.interval = UINT64_MAX;
    state = samples ? SAMPLING : IDLE;
    errno = saved_errno;
    return samples;
}

void *heap_count_slowly(void *block, size_t size)
{
    struct sampler *sampler = &heap_thread.sampler;
    heap_thread.slow_calls++;
    if (state == IDLE)
        sampler->choice.left = UINT64_MAX;
    if (!block || !heap_start())
        return block;
    uint64_t bytes = sampler_choose(sampler, &heap.settings, size);
    bytes = sampler_thin(sampler, &heap.settings, bytes);
    if (!bytes)
        return block;
    sampler_pace(sampler, &heap.settings);
    uint64_t number = ++last_number;
    if (!block_table_add(&heap.blocks, block, number))
        number = ALLOC_UNTRACKED;
    bell_ring(&heap.settings, ALLOC_NEW, number, bytes, NULL);
    return block;
}

void heap_forget(void *block)
{
    uint64_t number = block_table_remove(&heap.blocks, block);
    if (number)
        bell_ring(&heap.settings, ALLOC_FREED, number, 0, NULL);
}
