#include "profile/locator.h"

enum { GROUP_SIZE = 32 };

struct miss {
    struct cached_location answer; /* without its id */
    struct location_key key;
    size_t index;
};

struct locator *locator_create(struct location_table *table, const struct timeline *timeline,
                               uint32_t first_image)
{
    struct locator *locator = xcalloc_table(1, sizeof *locator);
    locator->table = table;
    locator->timeline = timeline;
    locator->first_image = first_image;
    return locator;
}

static struct miss find_place(const struct locator *locator, struct code_address code)
{
    /* A return address may already belong to the next function or line. */
    struct place place = {NULL, code.address - code.is_return};
    struct time_span span = TIME_SPAN_ALL;
    if (code.domain == KERNEL_DOMAIN)
        place = timeline_locate_kernel(locator->timeline, place.offset, code.time, &span);
    else if (code.domain != NO_DOMAIN)
        place = address_space_locate(timeline_space(locator->timeline, code.domain - FIRST_SPACE),
                                     place.offset, code.time, &span);
    return (struct miss){
        {code.address, code_address_tag(code), 0, span.from, span.last - span.from},
        {place.offset, place.image ? locator->first_image + place.image->id : 0, code.is_return}};
}

static uint32_t remember(struct locator *locator, struct code_address code, struct miss *miss)
{
    miss->answer.id = location_table_add(locator->table, miss->key);
    *locator_slot(locator, code) = miss->answer;
    return miss->answer.id;
}

uint32_t locator_fill(struct locator *locator, uint64_t address, uint64_t time, uint32_t tag)
{
    struct code_address code = {address, time, tag >> 1, tag & 1};
    struct miss miss = find_place(locator, code);
    return remember(locator, code, &miss);
}

void locator_find_all(struct locator *locator, const struct code_address *codes, size_t count,
                      uint32_t *ids)
{
    struct miss misses[GROUP_SIZE];
    for (size_t i = 0; i < count;) {
        size_t miss_count = 0;
        for (; i < count && miss_count < GROUP_SIZE; i++) {
            __builtin_prefetch(locator_slot(locator, codes[MIN(i + GROUP_SIZE, count - 1)]));
            const struct cached_location *cached = locator_slot(locator, codes[i]);
            ids[i] = cached->id;
            if (cached_location_holds(cached, codes[i]))
                continue;
            struct miss *miss = &misses[miss_count++];
            *miss = find_place(locator, codes[i]);
            miss->index = i;
            location_table_prefetch(locator->table, miss->key);
        }
        for (struct miss *miss = misses; miss < misses + miss_count; miss++)
            ids[miss->index] = remember(locator, codes[miss->index], miss);
    }
}
