/*
 * Finds the symbols of many addresses in one pass over a table in any order. A profile has far
 * fewer distinct addresses than a large program has symbols, so this beats sorting the table.
 */
#pragma once

#include "image/image.h"

struct symbol_candidate {
    const char *name;
    uint64_t start;
    uint64_t size;  /* With 0 it reaches to the next symbol, ... */
    uint64_t limit; /* ... but not to this address. */
    /* Among aliases the highest rank wins, then the fewest leading underscores, then the longest
     * name, then the first offered. That is perf's choice. */
    uint32_t rank;
};

struct symbol_match {
    const uint64_t *addresses;
    size_t count;
    struct match_slot *slots;
    /* For each 1 << `shift` bytes from the first address on, how many addresses lie before. */
    size_t *before_bucket;
    unsigned shift;
    uint64_t steps_left;
};

/* `addresses` rise, and there is at least one. */
void symbol_match_init(struct symbol_match *match, const uint64_t *addresses, size_t count);

void symbol_match_offer(struct symbol_match *match, const struct symbol_candidate *candidate);

/* Fills those `symbols` that have no name yet and were matched, and frees `match`. */
void symbol_match_finish(struct symbol_match *match, struct image_symbol *symbols);

/* How many of the rising `addresses` are below `limit`. */
static inline size_t addresses_below(const uint64_t *addresses, size_t count, uint64_t limit)
{
    size_t first = 0;
    for (; count > 1; count -= count / 2)
        first += addresses[first + count / 2 - 1] < limit ? count / 2 : 0;
    return first + (count && addresses[first] < limit);
}

/* How many of `items`, which are sorted by the 64-bit `member`, have that at most `key`. */
#define COUNT_UP_TO(items, count, member, key)                                                     \
    count_up_to(items, count, sizeof *(items), offsetof(__typeof__(*(items)), member), key)

static inline size_t count_up_to(const void *items, size_t count, size_t size, size_t offset,
                                 uint64_t key)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const unaligned_u64 *)((const char *)items + middle * size + offset) <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

bool symbols_all_named(const struct image_symbol *symbols, size_t count);
