#include "profile/entry_set.h"

/* All that comes before the sums. */
#define KEY_SIZE offsetof(struct profile_entry, samples)

void entry_set_deinit(struct entry_set *set)
{
    vec_deinit(&set->entries);
    vec_deinit(&set->first_by_stack);
    interner_deinit(&set->other_keys);
    vec_deinit(&set->others);
}

static uint32_t find_index(struct entry_set *set, const struct profile_entry *entry)
{
    while (UNLIKELY(set->first_by_stack.count <= entry->stack))
        vec_push(&set->first_by_stack, 0);
    uint32_t *first = &set->first_by_stack.items[entry->stack];
    if (!*first)
        *first = (uint32_t)set->entries.count + 1;
    if (*first > set->entries.count ||
        memcmp(&set->entries.items[*first - 1], entry, KEY_SIZE) == 0)
        return *first - 1;
    uint32_t other = interner_add(&set->other_keys, entry, KEY_SIZE);
    if (other == set->others.count)
        vec_push(&set->others, (uint32_t)set->entries.count);
    return set->others.items[other];
}

uint32_t entry_set_add(struct entry_set *set, const struct profile_entry *entry)
{
    uint32_t index = find_index(set, entry);
    if (index == set->entries.count) {
        vec_push(&set->entries, *entry);
        return index;
    }
    struct profile_entry *sum = &set->entries.items[index];
    sum->samples += entry->samples;
    sum->period += entry->period;
    sum->weight += entry->weight;
    return index;
}
