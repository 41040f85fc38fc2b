#include "base/interner.h"

#include "base/hash.h"

struct interner_slot {
    uint32_t hash;
    uint32_t id_plus_one; /* 0 when free */
};

void interner_deinit(struct interner *interner)
{
    arena_deinit(&interner->arena);
    vec_deinit(&interner->keys);
    free(interner->slots);
    *interner = (struct interner){0};
}

static struct interner_slot *probe(const struct interner *interner, uint32_t hash, const void *key,
                                   size_t size)
{
    for (size_t at = hash;; at++) {
        struct interner_slot *slot = &interner->slots[at & (interner->capacity - 1)];
        if (!slot->id_plus_one)
            return slot;
        if (slot->hash != hash)
            continue;
        struct bytes known = interner->keys.items[slot->id_plus_one - 1];
        if (known.size == size && (size == 0 || memcmp(known.data, key, size) == 0))
            return slot;
    }
}

static void grow(struct interner *interner)
{
    size_t capacity = interner->capacity ? interner->capacity * 2 : 16;
    struct interner_slot *slots = xcalloc_table(capacity, sizeof *slots);
    for (size_t i = 0; i < interner->capacity; i++) {
        if (!interner->slots[i].id_plus_one)
            continue;
        size_t at = interner->slots[i].hash;
        while (slots[at & (capacity - 1)].id_plus_one)
            at++;
        slots[at & (capacity - 1)] = interner->slots[i];
    }
    free(interner->slots);
    interner->slots = slots;
    interner->capacity = capacity;
}

uint32_t interner_add(struct interner *interner, const void *key, size_t size)
{
    return interner_add_hashed(interner, key, size, hash_bytes(key, size));
}

uint32_t interner_add_hashed(struct interner *interner, const void *key, size_t size, uint64_t hash)
{
    if ((interner->keys.count + 1) * 2 > interner->capacity)
        grow(interner);
    struct interner_slot *slot = probe(interner, (uint32_t)hash, key, size);
    if (!slot->id_plus_one) {
        vec_push(&interner->keys, (struct bytes){arena_copy(&interner->arena, key, size), size});
        *slot = (struct interner_slot){(uint32_t)hash, interner_count(interner)};
    }
    return slot->id_plus_one - 1;
}

uint32_t interner_find(const struct interner *interner, const void *key, size_t size)
{
    if (!interner->capacity)
        return NO_ID;
    return probe(interner, (uint32_t)hash_bytes(key, size), key, size)->id_plus_one - 1;
}
