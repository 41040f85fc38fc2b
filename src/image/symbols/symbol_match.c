#include "image/symbols/symbol_match.h"

#include "base/search.h"

/*
 * The state for one address. It is kept small because an unsorted table touches the slots at
 * random, which is hard on the cache.
 */
struct match_slot {
    /* Of the symbols that start after the address before this one, and not after this one: */
    uint64_t first_start;
    uint64_t past_sized; /* 1 + the highest start of those with a size, or 0 */
    uint32_t label;      /* the best of those without one; an index into `kept` */
    /* The innermost symbol whose size covers this address; likewise. */
    uint32_t cover;
};

static void fill_buckets(struct symbol_match *match)
{
    const uint64_t *addresses = match->addresses;
    uint64_t span = addresses[match->count - 1] - addresses[0];
    while (span >> match->shift > match->count)
        match->shift++;
    size_t bucket_count = (span >> match->shift) + 2;
    match->before_bucket = xcalloc(bucket_count, sizeof *match->before_bucket);
    for (size_t i = 0; i < match->count; i++)
        match->before_bucket[(MIN(addresses[i] - addresses[0], span) >> match->shift) + 1]++;
    for (size_t i = 1; i < bucket_count; i++)
        match->before_bucket[i] += match->before_bucket[i - 1];
}

/* The index of the first address that is not below `start`. Most buckets are empty. */
static size_t find_slot(const struct symbol_match *match, uint64_t start)
{
    const uint64_t *addresses = match->addresses;
    if (start <= addresses[0])
        return 0;
    if (start > addresses[match->count - 1])
        return match->count;
    const size_t *before = &match->before_bucket[(start - addresses[0]) >> match->shift];
    return before[0] + COUNT_LEADING(i, before[1] - before[0], addresses[before[0] + i] < start);
}

void symbol_match_init(struct symbol_match *match, const uint64_t *addresses, size_t count)
{
    *match = (struct symbol_match){
        .addresses = addresses,
        .count = count,
        .slots = xcalloc(count + 1, sizeof *match->slots),
        .steps_left = (count + 1024) * SYMBOL_MAX_OVERLAP,
    };
    for (size_t i = 0; i <= count; i++)
        match->slots[i].first_start = UINT64_MAX;
    vec_push(&match->kept, (struct symbol_candidate){0});
    fill_buckets(match);
}

static bool is_better(const struct symbol_candidate *a, const struct symbol_candidate *b)
{
    if (!b->name || a->start != b->start)
        return !b->name || a->start > b->start;
    if (a->rank != b->rank)
        return a->rank > b->rank;
    size_t underscores_a = strspn(a->name, "_"), underscores_b = strspn(b->name, "_");
    if (underscores_a != underscores_b)
        return underscores_a < underscores_b;
    return strlen(a->name) > strlen(b->name);
}

/*
 * Keeps the candidate if it is better than the best so far. `*index` is its place in `kept`, or 0
 * while it has not been stored there.
 */
static void keep_if_better(struct symbol_match *match, const struct symbol_candidate *candidate,
                           uint32_t *index, uint32_t *best)
{
    if (!is_better(candidate, &match->kept.items[*best]))
        return;
    if (!*index) {
        *index = (uint32_t)match->kept.count;
        vec_push(&match->kept, *candidate);
    }
    *best = *index;
}

void symbol_match_offer(struct symbol_match *match, const struct symbol_candidate *candidate)
{
    size_t at = find_slot(match, candidate->start);
    struct match_slot *slot = &match->slots[at];
    uint32_t index = 0;
    slot->first_start = MIN(slot->first_start, candidate->start);
    if (!candidate->size) {
        keep_if_better(match, candidate, &index, &slot->label);
        return;
    }
    slot->past_sized = MAX(slot->past_sized, candidate->start + 1);
    for (; at < match->count && match->addresses[at] - candidate->start < candidate->size &&
           match->steps_left;
         at++, match->steps_left--)
        keep_if_better(match, candidate, &index, &match->slots[at].cover);
}

static struct image_symbol symbol_at(uint64_t address, const struct symbol_candidate *cover,
                                     const struct symbol_candidate *label, uint64_t next_start)
{
    if (cover->name)
        return (struct image_symbol){
            .raw_name = cover->name, .start = cover->start, .size = cover->size};
    if (label->name && address < label->limit)
        return (struct image_symbol){.raw_name = label->name,
                                     .start = label->start,
                                     .size = MIN(next_start, label->limit) - label->start};
    return (struct image_symbol){0};
}

bool symbol_match_finish(struct symbol_match *match, struct image_symbol *symbols)
{
    struct match_slot *slots = match->slots;
    const struct symbol_candidate *kept = match->kept.items;
    for (size_t i = match->count; i > 0; i--)
        slots[i - 1].first_start = MIN(slots[i - 1].first_start, slots[i].first_start);
    bool believed = match->steps_left > 0;
    uint32_t label = 0;
    for (size_t i = 0; believed && i < match->count; i++) {
        label = slots[i].label ?: label;
        if (kept[label].start < slots[i].past_sized)
            label = 0;
        if (!symbols[i].raw_name)
            symbols[i] = symbol_at(match->addresses[i], &kept[slots[i].cover], &kept[label],
                                   slots[i + 1].first_start);
    }
    free(slots);
    free(match->before_bucket);
    vec_deinit(&match->kept);
    *match = (struct symbol_match){0};
    return believed;
}

bool symbols_all_named(const struct image_symbol *symbols, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!symbols[i].raw_name)
            return false;
    return true;
}
