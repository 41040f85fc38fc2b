/* Turns addresses into ids of locations, with a cache. One for each worker and recording. */
#pragma once

#include "process/timeline.h"
#include "profile/location_table.h"

enum { LOCATOR_CACHE_BITS = 15 };

/* Whose addresses these are: one of the following, or FIRST_SPACE plus an address space's id. */
enum { NO_DOMAIN = 1, KERNEL_DOMAIN, FIRST_SPACE };

struct code_address {
    uint64_t address;
    uint64_t time;
    uint32_t domain;
    bool is_return;
};

struct cached_location {
    uint64_t address;
    uint32_t tag; /* the domain and whether it is a return address; never 0 */
    uint32_t id;
    uint64_t from, duration;
};

struct locator {
    struct cached_location cache[1 << LOCATOR_CACHE_BITS];
    struct location_table *table;
    const struct timeline *timeline;
    uint32_t first_image;
};

/* `first_image` is what location_key.image counts from in this recording. Free it with free. */
struct locator *locator_create(struct location_table *table, const struct timeline *timeline,
                               uint32_t first_image);

/* `space` is that of the sample's process, or NULL. */
static inline uint32_t domain_of_mode(uint16_t cpumode, const struct address_space *space)
{
    if (cpumode == PERF_RECORD_MISC_KERNEL)
        return KERNEL_DOMAIN;
    return cpumode == PERF_RECORD_MISC_USER && space ? FIRST_SPACE + space->id : NO_DOMAIN;
}

static inline uint32_t code_address_tag(struct code_address code)
{
    return code.domain << 1 | code.is_return;
}

static inline struct cached_location *locator_slot(struct locator *locator,
                                                   struct code_address code)
{
    uint64_t hash =
        (code.address + ((uint64_t)code_address_tag(code) << 20)) * UINT64_C(0x9e3779b97f4a7c15);
    return &locator->cache[hash >> (64 - LOCATOR_CACHE_BITS)];
}

static inline bool cached_location_holds(const struct cached_location *cached,
                                         struct code_address code)
{
    return cached->address == code.address && cached->tag == code_address_tag(code) &&
           code.time - cached->from <= cached->duration;
}

uint32_t locator_fill(struct locator *locator, uint64_t address, uint64_t time, uint32_t tag);

static inline uint32_t locator_find(struct locator *locator, struct code_address code)
{
    const struct cached_location *cached = locator_slot(locator, code);
    if (LIKELY(cached_location_holds(cached, code)))
        return cached->id;
    return locator_fill(locator, code.address, code.time, code_address_tag(code));
}

/* Faster for addresses that seldom repeat, such as sampled ones: it overlaps the cache misses. */
void locator_find_all(struct locator *locator, const struct code_address *codes, size_t count,
                      uint32_t *ids);
