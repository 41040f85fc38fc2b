#include "record/source/duplicates.h"

static uint64_t pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

void duplicates_init(struct duplicates *duplicates, const struct open_events *events)
{
    CLEANUP(map_deinit) struct map slots = {0};
    *duplicates = (struct duplicates){0};
    vec_for_each (open, events) {
        bool added;
        uint64_t *slot = map_insert(&slots, pair(open->event, (uint32_t)open->cpu), &added);
        if (added)
            *slot = duplicates->slot_count++;
        *map_insert(&duplicates->slot_by_id, open->id, NULL) = *slot;
    }
}

void duplicates_deinit(struct duplicates *duplicates)
{
    map_deinit(&duplicates->slot_by_id);
    map_deinit(&duplicates->id_by_thread_and_slot);
}

bool duplicates_should_drop(struct duplicates *duplicates, uint32_t tid, uint64_t id)
{
    const uint64_t *slot = map_find(&duplicates->slot_by_id, id);
    if (!slot)
        return false;
    bool added;
    uint64_t *first_id =
        map_insert(&duplicates->id_by_thread_and_slot, pair(tid, (uint32_t)*slot), &added);
    if (added)
        *first_id = id;
    return *first_id != id;
}

void duplicates_remove_thread(struct duplicates *duplicates, uint32_t tid)
{
    for (uint32_t slot = 0; slot < duplicates->slot_count; slot++)
        map_remove(&duplicates->id_by_thread_and_slot, pair(tid, slot));
}
