#include "profile/build/entry_set.h"

#include "base/hash.h"

/* An entry's key is all members before its sums. */
#define KEY_SIZE offsetof(struct profile_entry, samples)

/* How many entries ahead the hash slot is prefetched, and then the entry that it points to. */
enum { SLOT_DISTANCE = 24, ENTRY_DISTANCE = 12 };

void entry_set_deinit(struct entry_set *set)
{
    vec_deinit(&set->entries);
    free(set->slots);
    *set = (struct entry_set){0};
}

static uint32_t hash_key(const struct profile_entry *entry)
{
    return (uint32_t)hash_mix(
        hash_mix(entry->ip ^ entry->stack, (uint64_t)entry->thread << 32 | entry->event),
        entry->data_address ^ entry->time ^ (uint64_t)entry->cpu << 32);
}

static struct interner_slot *first_slot(const struct entry_set *set, uint32_t hash)
{
    return &set->slots[hash & (set->capacity - 1)];
}

static uint32_t add_one(struct entry_set *set, const struct profile_entry *entry, uint32_t hash)
{
    for (uint32_t at = hash;; at++) {
        struct interner_slot *slot = first_slot(set, at);
        if (!slot->id_plus_one) {
            vec_push(&set->entries, *entry);
            *slot =
                (struct interner_slot){.hash = hash, .id_plus_one = (uint32_t)set->entries.count};
            return slot->id_plus_one - 1;
        }
        struct profile_entry *sum = &set->entries.items[slot->id_plus_one - 1];
        if (slot->hash == hash && memcmp(sum, entry, KEY_SIZE) == 0) {
            sum->samples += entry->samples;
            sum->period += entry->period;
            sum->weight += entry->weight;
            return slot->id_plus_one - 1;
        }
    }
}

void entry_set_add(struct entry_set *set, const struct profile_entry *entries, size_t count,
                   uint32_t *ids)
{
    interner_slots_reserve(&set->slots, &set->capacity, set->entries.count + count);
    uint32_t *hashes = ids;
    for (size_t i = 0; i < count; i++)
        hashes[i] = hash_key(&entries[i]);
    for (size_t i = 0; i < count; i++) {
        if (i + SLOT_DISTANCE < count) {
            __builtin_prefetch(first_slot(set, hashes[i + SLOT_DISTANCE]));
            uint32_t likely = first_slot(set, hashes[i + ENTRY_DISTANCE])->id_plus_one;
            const struct profile_entry *sum = likely ? &set->entries.items[likely - 1] : entries;
            __builtin_prefetch(sum);
            __builtin_prefetch(&sum->weight);
        }
        ids[i] = add_one(set, &entries[i], hashes[i]);
    }
}
