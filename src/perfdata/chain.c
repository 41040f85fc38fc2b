#include "perfdata/chain.h"

#include "perfdata/format.h"

/* Older kernel headers lack this mark. */
#define MARK_USER_DEFERRED ((uint64_t)-640)

struct chain chain_kernel_part(struct chain chain)
{
    size_t size = 0;
    while (size < chain.size && chain.words[size] != PERF_CONTEXT_USER)
        size++;
    return (struct chain){.words = chain.words, .size = size};
}

struct chain chain_user_part(struct chain chain)
{
    size_t start = chain_kernel_part(chain).size + 1;
    if (start >= chain.size)
        return (struct chain){0};
    return (struct chain){.words = chain.words + start, .size = chain.size - start};
}

void chain_append_kernel_frames(struct u64s *chain, const uint64_t *addresses, size_t count)
{
    vec_push(chain, PERF_CONTEXT_KERNEL);
    vec_extend(chain, addresses, count);
}

void chain_append_user_frame(struct u64s *chain, uint64_t address, bool interrupted)
{
    if (interrupted)
        vec_push(chain, PERF_CONTEXT_USER);
    vec_push(chain, address);
}

void chain_append_cut_mark(struct u64s *chain)
{
    vec_push(chain, PERF_CONTEXT_USER);
}

void chain_reopen(struct u64s *chain)
{
    chain->count--;
}

static uint64_t word_at(struct chain chain, size_t index, bool swap)
{
    return perf_load_u64((const uint8_t *)&chain.words[index], swap);
}

bool chain_is_deferred(struct chain chain, bool swap)
{
    return chain.size >= 2 && word_at(chain, chain.size - 2, swap) == MARK_USER_DEFERRED;
}

uint64_t chain_take_cookie(struct u64s *chain)
{
    uint64_t cookie = chain->items[--chain->count];
    *vec_last(chain) = PERF_CONTEXT_USER;
    return cookie;
}

void chain_append_deferred(struct u64s *chain, struct chain frames, bool swap)
{
    bool has_mark = frames.size && word_at(frames, 0, swap) == PERF_CONTEXT_USER;
    for (size_t i = has_mark; i < frames.size; i++)
        vec_push(chain, word_at(frames, i, swap));
}
