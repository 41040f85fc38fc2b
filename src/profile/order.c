#include "base/pool.h"
#include "base/sort.h"
#include "profile/builder.h"

#include <stdio.h>

enum { STACKS_PER_TASK = 4096 };

static uint32_t *new_id_table(uint32_t limit)
{
    size_t size = limit * sizeof(uint32_t);
    return memset(xmalloc(size), 0xff, size); /* NO_ID */
}

/* Gives the table from interned ids to final ones. */
static uint32_t *order_locations(struct builder *builder)
{
    AUTO_VEC struct location_keys keys = {0};
    uint32_t *final_ids = new_id_table(location_table_list(builder->locations, &keys));

    /* Each image's offsets differ in few bits, which makes them quick to sort on their own. */
    AUTO_FREE struct keyed *order = xcalloc(keys.count, sizeof *order);
    for (size_t i = 0; i < keys.count; i++)
        order[i] = (struct keyed){(uint64_t)keys.items[i].image << 1 | keys.items[i].is_return, i};
    sort_keyed(order, keys.count);
    for (size_t start = 0, end = 0; start < keys.count; start = end) {
        for (uint64_t image = order[start].key >> 1;
             end < keys.count && order[end].key >> 1 == image; end++)
            order[end].key = keys.items[order[end].value].offset;
        sort_keyed(order + start, end - start);
    }

    struct profile *profile = builder->profile;
    vec_reserve(&profile->locations, keys.count);
    for (uint32_t id = 0; id < keys.count; id++) {
        struct location_key key = keys.items[order[id].value];
        final_ids[key.id] = id;
        vec_push(&profile->locations, (struct profile_location){builder->images.items[key.image],
                                                                key.offset, key.is_return});
    }
    return final_ids;
}

static const char *thread_name(struct profile *profile, const char *comm, uint32_t tid)
{
    char number[16];
    snprintf(number, sizeof number, ":%d", (int)tid);
    return interner_share(&profile->strings, comm ? comm : number);
}

static uint32_t add_thread(struct builder *builder, uint32_t id)
{
    struct profile *profile = builder->profile;
    const struct thread_key *key = (const void *)interner_key(&builder->threads, id).data;
    struct profile_thread *thread = vec_add(&profile->threads);
    *thread = (struct profile_thread){(uint32_t)key->recording, key->pid, key->tid};
    thread->comm = thread_name(profile, key->comm, key->tid);
    thread->process_comm = thread_name(profile, key->process_comm, key->pid);
    return (uint32_t)profile->threads.count - 1;
}

/* Entries are in order of first appearance in the input, and threads follow them. */
static void order_threads(struct builder *builder)
{
    AUTO_FREE uint32_t *threads = new_id_table(interner_count(&builder->threads));
    vec_for_each (entry, &builder->profile->entries) {
        if (threads[entry->thread] == NO_ID)
            threads[entry->thread] = add_thread(builder, entry->thread);
        entry->thread = threads[entry->thread];
    }
}

/* Without stacks, each location is one. */
static void make_single_stacks(struct builder *builder, const uint32_t *final_ids)
{
    struct profile *profile = builder->profile;
    uint32_t *ids = arena_calloc(&profile->arena, profile->locations.count, sizeof *ids);
    vec_reserve(&profile->stacks, profile->locations.count);
    for (uint32_t id = 0; id < profile->locations.count; id++) {
        ids[id] = id;
        vec_push(&profile->stacks, (struct profile_stack){&ids[id], 1});
    }
    vec_for_each (entry, &profile->entries)
        entry->stack = final_ids[entry->stack];
}

struct renumbering {
    struct builder *builder;
    const uint32_t *final_ids;
};

/* In place: the interned keys become the profile's stacks. */
static void renumber_stacks(void *context, size_t index, unsigned worker)
{
    const struct renumbering *renumbering = context;
    struct builder *builder = renumbering->builder;
    size_t end = MIN((index + 1) * STACKS_PER_TASK, builder->profile->stacks.count);
    for (size_t id = index * STACKS_PER_TASK; id < end; id++) {
        struct bytes key = interner_key(&builder->stacks, (uint32_t)id);
        uint32_t *locations = (uint32_t *)key.data + 1;
        uint32_t depth = (uint32_t)(key.size / sizeof *locations) - 1;
        builder->profile->stacks.items[id] = (struct profile_stack){locations, depth};
        builder->stack_statuses.items[id] = (uint8_t)locations[-1];
        for (uint32_t i = 0; i < depth; i++)
            locations[i] = renumbering->final_ids[locations[i]];
    }
}

static void order_stacks(struct builder *builder, const uint32_t *final_ids)
{
    struct profile *profile = builder->profile;
    size_t count = interner_count(&builder->stacks);
    vec_reserve(&profile->stacks, count);
    vec_reserve(&builder->stack_statuses, count);
    profile->stacks.count = builder->stack_statuses.count = count;
    pool_run(profile->options.jobs, (count + STACKS_PER_TASK - 1) / STACKS_PER_TASK,
             renumber_stacks, &(struct renumbering){builder, final_ids});
    arena_adopt(&profile->arena, &builder->stacks.arena);
}

static void order_samples(struct profile *profile)
{
    size_t count = profile->samples.count;
    AUTO_FREE struct keyed *order = xcalloc(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct keyed){profile->samples.items[i].time, i};
    sort_keyed(order, count);
    AUTO_FREE struct profile_sample *unsorted = profile->samples.items;
    profile->samples.items = xcalloc(count, sizeof *unsorted);
    profile->samples.capacity = count;
    for (size_t i = 0; i < count; i++)
        profile->samples.items[i] = unsorted[order[i].value];
}

void builder_order(struct builder *builder)
{
    struct profile *profile = builder->profile;
    vec_move(&profile->entries, &builder->entries.entries);
    entry_set_deinit(&builder->entries);
    AUTO_FREE uint32_t *final_ids = order_locations(builder);
    order_threads(builder);
    if (profile->options.stacks)
        order_stacks(builder, final_ids);
    else
        make_single_stacks(builder, final_ids);
    order_samples(profile);
}
