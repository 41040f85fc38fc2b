#include "profile/build/locator.h"

#include "base/prefetch.h"
#include "perfdata/chain.h"

enum { GROUP_SIZE = 32, FEWEST_BITS = 10, MOST_BITS = 15 };

struct cached_location {
    uint64_t address;
    uint32_t tag; /* the domain and whether it is a return address; never 0 */
    uint32_t id;
    uint64_t from, duration;
};

/*
 * Each address hashes to one slot. An entry that is evicted from there moves to the other slot of
 * the same cache line.
 */
struct cache {
    struct cached_location *slots;
    unsigned shift;
};

struct locator {
    /* Indexed by is_return. In one cache, the many sampled addresses would evict the return
     * addresses, which repeat more. */
    struct cache caches[2];
    struct location_table *table;
    const struct timeline *timeline;
    struct image *runtime_functions, *skid_kernel;
    const uint32_t *image_indices;
};

struct miss {
    struct cached_location answer; /* without its id */
    struct location_key key;
    size_t index;
};

struct locator *locator_create(struct location_table *table, const struct recording *recording,
                               const uint32_t *image_indices, uint64_t sample_count)
{
    unsigned bits = FEWEST_BITS;
    while (bits < MOST_BITS && sample_count >> bits > 2)
        bits++;
    struct locator *locator = xcalloc_table(1, sizeof *locator + CACHE_LINE +
                                                   (2 * sizeof(struct cached_location) << bits));
    struct cached_location *slots = (void *)ALIGN_UP((uintptr_t)(locator + 1), CACHE_LINE);
    *locator = (struct locator){{{slots, 64 - bits}, {slots + ((size_t)1 << bits), 64 - bits}},
                                table,
                                recording->timeline,
                                recording->runtime_functions,
                                recording->skid_kernel,
                                image_indices};
    return locator;
}

static inline uint32_t tag_of(struct code_address code)
{
    return code.domain << 1 | code.is_return;
}

static inline struct cached_location *slot_in(struct cache cache, struct code_address code)
{
    uint64_t hash = (code.address + ((uint64_t)tag_of(code) << 20)) * UINT64_C(0x9e3779b97f4a7c15);
    return &cache.slots[hash >> cache.shift];
}

static inline struct cached_location *slot_of(const struct locator *locator,
                                              struct code_address code)
{
    return slot_in(locator->caches[code.is_return], code);
}

static inline struct cached_location *other_slot(const struct cached_location *slot)
{
    return (struct cached_location *)((uintptr_t)slot ^ sizeof *slot);
}

static inline bool holds(const struct cached_location *cached, struct code_address code)
{
    return cached->address == code.address && cached->tag == tag_of(code) &&
           code.time - cached->from <= cached->duration;
}

static inline const struct cached_location *cache_find(const struct cached_location *slot,
                                                       struct code_address code)
{
    return LIKELY(holds(slot, code))       ? slot
           : holds(other_slot(slot), code) ? other_slot(slot)
                                           : NULL;
}

static struct miss find_place(const struct locator *locator, struct code_address code)
{
    /* A return address may already belong to the next function or line. */
    struct place place = {.image = NULL, .offset = code.address - code.is_return};
    struct time_span span = TIME_SPAN_ALL;
    if (code.domain == KERNEL_DOMAIN)
        place = timeline_locate_kernel(locator->timeline, place.offset, code.time, &span);
    else if (code.domain == RUNTIME_DOMAIN)
        place.image = locator->runtime_functions;
    else if (code.domain != NO_DOMAIN)
        place = address_space_locate(timeline_space(locator->timeline, code.domain - FIRST_SPACE),
                                     place.offset, code.time, &span);
    if (!place.image && !code.is_return && code.address >> 63)
        place.image = locator->skid_kernel;
    return (struct miss){{code.address, tag_of(code), 0, span.from, span.last - span.from},
                         {.offset = place.offset,
                          .image = place.image ? locator->image_indices[place.image->id] : 0,
                          .is_return = code.is_return}};
}

static uint32_t cache_insert(struct locator *locator, struct code_address code, struct miss *miss)
{
    miss->answer.id = location_table_add(locator->table, miss->key);
    struct cached_location *slot = slot_of(locator, code);
    *other_slot(slot) = *slot;
    *slot = miss->answer;
    return miss->answer.id;
}

uint32_t locator_find(struct locator *locator, uint64_t address, uint64_t time, uint32_t domain,
                      bool is_return)
{
    struct code_address code = {
        .address = address, .time = time, .domain = domain, .is_return = is_return};
    const struct cached_location *cached = cache_find(slot_of(locator, code), code);
    if (LIKELY(cached))
        return cached->id;
    struct miss miss = find_place(locator, code);
    return cache_insert(locator, code, &miss);
}

size_t locator_find_callers(struct locator *locator, const unaligned_u64 *chain, size_t count,
                            uint64_t time, uint32_t domain, uint32_t *ids)
{
    struct cache cache = locator->caches[true];
    for (size_t i = 0; i < count; i++) {
        struct code_address code = {
            .address = chain[i], .time = time, .domain = domain, .is_return = true};
        if (UNLIKELY(!chain_word_is_address(code.address)))
            return i;
        const struct cached_location *slot = slot_in(cache, code);
        /* Choose between the two slots without a branch, which would often be mispredicted. */
        slot = (const void *)((uintptr_t)slot ^ (slot->address != code.address) * sizeof *slot);
        ids[i] = LIKELY(holds(slot, code)) ? slot->id
                                           : locator_find(locator, chain[i], time, domain, true);
    }
    return count;
}

void locator_find_all(struct locator *locator, const struct code_address *codes, size_t count,
                      uint32_t *ids)
{
    struct miss misses[GROUP_SIZE];
    for (size_t i = 0; i < count;) {
        size_t miss_count = 0;
        for (; i < count && miss_count < GROUP_SIZE; i++) {
            __builtin_prefetch(slot_of(locator, codes[MIN(i + GROUP_SIZE, count - 1)]));
            const struct cached_location *cached = cache_find(slot_of(locator, codes[i]), codes[i]);
            if (cached) {
                ids[i] = cached->id;
                continue;
            }
            struct miss *miss = &misses[miss_count++];
            *miss = find_place(locator, codes[i]);
            miss->index = i;
            location_table_prefetch(locator->table, miss->key);
        }
        for (struct miss *miss = misses; miss < misses + miss_count; miss++)
            ids[miss->index] = cache_insert(locator, codes[miss->index], miss);
    }
}
