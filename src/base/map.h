/* A hash map from any 64-bit key to a 64-bit value. A zeroed one is empty. */
#pragma once

#include "base/hash.h"

struct map_slot {
    uint64_t key;
    uint64_t value;
};

struct map {
    struct map_slot *slots; /* Key 0 marks a free slot, so that key's value is kept apart. */
    size_t capacity;
    size_t count;
    bool has_zero;
    uint64_t zero_value;
};

void map_deinit(struct map *map);

/* The address of the key's value, or NULL. Valid until the next change. */
static inline uint64_t *map_find(const struct map *map, uint64_t key)
{
    if (UNLIKELY(key == 0))
        return map->has_zero ? (uint64_t *)&map->zero_value : NULL;
    if (!map->capacity)
        return NULL;
    for (size_t at = hash_u64(key);; at++) {
        struct map_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (slot->key == key)
            return &slot->value;
        if (slot->key == 0)
            return NULL;
    }
}

/* As map_find, but a missing key is added with the value 0. `added` may be NULL. */
uint64_t *map_insert(struct map *map, uint64_t key, bool *added) __attribute__((returns_nonnull));

void map_remove(struct map *map, uint64_t key);

/* Visits the pairs in no useful order: `for (size_t at = 0; map_next(map, &at, &pair);)` */
bool map_next(const struct map *map, size_t *position, struct map_slot *pair);

/* For maps whose values are pointers. */
static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
    const uint64_t *value = map_find(map, key);
    return value ? (void *)(uintptr_t)*value : NULL;
}

static inline void map_set_pointer(struct map *map, uint64_t key, const void *pointer)
{
    *map_insert(map, key, NULL) = (uintptr_t)pointer;
}
