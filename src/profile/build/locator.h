/* Turns addresses into ids of locations, with a cache. One for each worker and recording. */
#pragma once

#include "profile/build/location_table.h"
#include "profile/input/recording.h"

/*
 * A domain says which address space an address is in. It is one of these, or FIRST_SPACE plus the
 * id of a process's address space.
 */
enum {
    NO_DOMAIN = 1,
    KERNEL_DOMAIN,
    RUNTIME_DOMAIN, /* The address is that of a FRAME_RUNTIME. */
    FIRST_SPACE,
};

struct code_address {
    uint64_t address;
    uint64_t time;
    uint32_t domain;
    bool is_return;
};

struct locator;

/*
 * `image_indices` gives location_key.image for the id of each image. The caches are sized for
 * `sample_count`, this locator's share of the samples. Free it with free.
 */
struct locator *locator_create(struct location_table *table, const struct recording *recording,
                               const uint32_t *image_indices, uint64_t sample_count);

/* `space` is that of the sample's process, or NULL. */
static inline uint32_t domain_of_mode(uint16_t cpumode, const struct address_space *space)
{
    if (cpumode == PERF_RECORD_MISC_KERNEL)
        return KERNEL_DOMAIN;
    return cpumode == PERF_RECORD_MISC_USER && space ? FIRST_SPACE + space->id : NO_DOMAIN;
}

uint32_t locator_find(struct locator *locator, uint64_t address, uint64_t time, uint32_t domain,
                      bool is_return);

/* Finds the return addresses of a chain, up to its next mark or 0, and returns their number. */
size_t locator_find_callers(struct locator *locator, const unaligned_u64 *chain, size_t count,
                            uint64_t time, uint32_t domain, uint32_t *ids);

/* Faster for addresses that seldom repeat, such as sampled ones: it overlaps the cache misses. */
void locator_find_all(struct locator *locator, const struct code_address *codes, size_t count,
                      uint32_t *ids);
