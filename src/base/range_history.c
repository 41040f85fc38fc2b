#include "base/range_history.h"

#include "base/search.h"

/*
 * An entry is filed by size: level N holds ranges of up to 2^shift bytes, in buckets of that
 * many addresses, so it lies in at most two. A bucket is sorted by time. A search visits one bucket
 * for each level in use, however often an address was reused.
 */
enum { FIRST_SHIFT = 11, SHIFT_STEP = 4, LEVEL_COUNT = 14 };

static unsigned level_shift(unsigned level)
{
    return FIRST_SHIFT + level * SHIFT_STEP;
}

static uint64_t bucket_key(unsigned level, uint64_t address)
{
    return (address >> level_shift(level)) << 4 | level;
}

void range_history_deinit(struct range_history *history)
{
    vec_for_each (bucket, &history->buckets)
        vec_deinit(bucket);
    vec_deinit(&history->buckets);
    vec_deinit(&history->entries);
    map_deinit(&history->bucket_by_key);
    history->levels_used = 0;
}

/* The position of the first entry that is later than `time`. */
static size_t first_after(const struct range_history *history, const struct u32s *bucket,
                          uint64_t time)
{
    const struct range_entry *entries = history->entries.items;
    if (!bucket->count || entries[*vec_last(bucket)].time <= time)
        return bucket->count;
    return COUNT_LEADING(i, bucket->count, entries[bucket->items[i]].time <= time);
}

static void file_last_entry(struct range_history *history, uint64_t key)
{
    bool added;
    uint64_t *index = map_insert(&history->bucket_by_key, key, &added);
    if (added) {
        *index = history->buckets.count;
        vec_push(&history->buckets, (struct u32s){0});
    }
    struct u32s *bucket = &history->buckets.items[*index];
    size_t at = first_after(history, bucket, vec_last(&history->entries)->time);
    vec_reserve(bucket, 1);
    memmove(bucket->items + at + 1, bucket->items + at, (bucket->count - at) * sizeof(uint32_t));
    bucket->items[at] = (uint32_t)history->entries.count - 1;
    bucket->count++;
}

void range_history_add(struct range_history *history, const struct range_entry *entry)
{
    if (!entry->size)
        return;
    vec_push(&history->entries, *entry);
    unsigned level = 0;
    while (level + 1 < LEVEL_COUNT && entry->size > UINT64_C(1) << level_shift(level))
        level++;
    history->levels_used |= 1U << level;
    uint64_t last = entry->start + MIN(entry->size - 1, UINT64_MAX - entry->start);
    file_last_entry(history, bucket_key(level, entry->start));
    if (bucket_key(level, last) != bucket_key(level, entry->start))
        file_last_entry(history, bucket_key(level, last));
}

static bool covers(const struct range_entry *entry, uint64_t address)
{
    return address >= entry->start && address - entry->start < entry->size;
}

static bool is_later(const struct range_entry *a, const struct range_entry *b)
{
    return a->time != b->time ? a->time > b->time : a > b;
}

static void search_bucket(const struct range_history *history, const struct u32s *bucket,
                          uint64_t address, uint64_t time, struct range_match *match)
{
    size_t split = first_after(history, bucket, time);
    for (size_t i = split; i-- > 0;) {
        const struct range_entry *entry = &history->entries.items[bucket->items[i]];
        if (match->current && is_later(match->current, entry))
            break;
        if (covers(entry, address))
            match->current = entry;
    }
    for (size_t i = split; i < bucket->count; i++) {
        const struct range_entry *entry = &history->entries.items[bucket->items[i]];
        if (match->next && is_later(entry, match->next))
            break;
        if (covers(entry, address))
            match->next = entry;
    }
}

struct range_match range_history_find(const struct range_history *history, uint64_t address,
                                      uint64_t time)
{
    struct range_match match = {0};
    for (uint32_t levels = history->levels_used; levels; levels &= levels - 1) {
        unsigned level = (unsigned)__builtin_ctz(levels);
        const uint64_t *index = map_find(&history->bucket_by_key, bucket_key(level, address));
        if (index)
            search_bucket(history, &history->buckets.items[*index], address, time, &match);
    }
    return match;
}

void range_match_narrow(struct range_match match, struct time_span *span)
{
    if (match.current)
        span->from = MAX(span->from, match.current->time);
    if (match.next)
        span->last = MIN(span->last, match.next->time - 1);
}
