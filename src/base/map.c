#include "base/map.h"

void map_deinit(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}

/* The slot that holds `key`, or the free one where it belongs. */
static struct map_slot *probe(const struct map *map, uint64_t key)
{
    for (size_t at = hash_u64(key);; at++) {
        struct map_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (slot->key == key || slot->key == 0)
            return slot;
    }
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 8;
    map->slots = xcalloc_table(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *probe(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

uint64_t *map_insert(struct map *map, uint64_t key, bool *added)
{
    bool is_new;
    uint64_t *value;
    if (key == 0) {
        is_new = !map->has_zero;
        map->has_zero = true;
        value = &map->zero_value;
    } else {
        if ((map->count + 1) * 8 > map->capacity * 5)
            grow(map);
        struct map_slot *slot = probe(map, key);
        is_new = slot->key == 0;
        slot->key = key;
        value = &slot->value;
    }
    if (is_new) {
        *value = 0;
        map->count++;
    }
    if (added)
        *added = is_new;
    return value;
}

void map_remove(struct map *map, uint64_t key)
{
    if (!map_find(map, key))
        return;
    map->count--;
    if (key == 0) {
        map->has_zero = false;
        return;
    }
    /* The occupied slots that follow are inserted again, so that no probe stops at the gap. */
    struct map_slot *slot = probe(map, key);
    slot->key = 0;
    for (size_t at = (size_t)(slot - map->slots) + 1;; at++) {
        slot = &map->slots[at & (map->capacity - 1)];
        struct map_slot moved = *slot;
        if (moved.key == 0)
            return;
        slot->key = 0;
        *probe(map, moved.key) = moved;
    }
}

bool map_next(const struct map *map, size_t *position, struct map_slot *pair)
{
    while (*position < map->capacity) {
        *pair = map->slots[(*position)++];
        if (pair->key)
            return true;
    }
    *pair = (struct map_slot){.key = 0, .value = map->zero_value};
    return (*position)++ == map->capacity && map->has_zero;
}
