#include "profile/build/piece.h"

struct event_totals {
    uint64_t samples, period;
};

/* The members are those of the builder, in a form that takes little memory. */
struct profile_piece {
    struct location_keys locations;
    uint32_t location_id_limit;
    struct interner threads, stacks;
    struct wait_table waits;
    VEC(struct profile_entry) entries;
    VEC(struct event_totals) unfiltered; /* indexed by event */
    uint64_t first_time, last_time;
};

struct profile_piece *profile_piece_create(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    struct profile_piece *piece = xmalloc(sizeof *piece);
    *piece = (struct profile_piece){.threads = builder->threads,
                                    .stacks = builder->stacks,
                                    .waits.keys = builder->waits.keys,
                                    .first_time = profile->first_time,
                                    .last_time = profile->last_time};
    builder->threads = builder->stacks = builder->waits.keys = (struct interner){0};
    piece->location_id_limit = location_table_list(builder->locations, &piece->locations);
    vec_extend(&piece->entries, builder->entries.entries.items, builder->entries.entries.count);
    vec_for_each (event, &profile->events)
        vec_push(&piece->unfiltered,
                 (struct event_totals){.samples = event->all_samples, .period = event->all_period});
    return piece;
}

void profile_piece_destroy(struct profile_piece *piece)
{
    if (!piece)
        return;
    vec_deinit(&piece->locations);
    interner_deinit(&piece->threads);
    interner_deinit(&piece->stacks);
    wait_table_deinit(&piece->waits);
    vec_deinit(&piece->entries);
    vec_deinit(&piece->unfiltered);
    free(piece);
}

/* Gives the builder's id for a stack of the piece. `scratch` is space for its new key. */
static uint32_t add_stack(struct builder *builder, struct bytes key, const uint32_t *location_ids,
                          struct u32s *scratch)
{
    scratch->count = 0;
    vec_extend(scratch, (const uint32_t *)key.data, key.size / sizeof(uint32_t));
    for (size_t i = 1; i < scratch->count; i++) /* The first word is the stack's status. */
        scratch->items[i] = location_ids[scratch->items[i]];
    return interner_add(&builder->stacks, scratch->items, key.size);
}

void profile_piece_add_to(const struct profile_piece *piece, struct builder *builder)
{
    struct profile *profile = builder->profile;
    AUTO_FREE uint32_t *location_ids = xcalloc(piece->location_id_limit, sizeof *location_ids);
    vec_for_each (key, &piece->locations)
        location_ids[key->id] = location_table_add(builder->locations, *key);

    AUTO_VEC struct u32s scratch = {0};
    vec_for_each (original, &piece->entries) {
        struct profile_entry entry = *original;
        struct bytes thread = interner_key(&piece->threads, entry.thread);
        entry.thread = interner_add(&builder->threads, thread.data, thread.size);
        entry.stack = profile->options.stacks
                          ? add_stack(builder, interner_key(&piece->stacks, entry.stack),
                                      location_ids, &scratch)
                          : location_ids[entry.stack];
        if (entry.is_wait)
            entry.wait =
                wait_table_copy(&builder->waits, &piece->waits, (uint32_t)entry.wait, location_ids);
        entry_set_add(&builder->entries, &entry, 1, &(uint32_t){0});
    }

    /* The events of a stream keep their ids from batch to batch. */
    for (size_t id = 0; id < piece->unfiltered.count; id++) {
        profile->events.items[id].all_samples += piece->unfiltered.items[id].samples;
        profile->events.items[id].all_period += piece->unfiltered.items[id].period;
    }
    profile->first_time = MIN(profile->first_time, piece->first_time);
    profile->last_time = MAX(profile->last_time, piece->last_time);
}
