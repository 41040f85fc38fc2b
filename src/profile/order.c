#include "base/pool.h"
#include "base/sort.h"
#include "profile/builder.h"

#include <stdio.h>

enum { STACKS_PER_TASK = 4096 };

static uint32_t *new_id_table(const struct shared_interner *interner)
{
    size_t size = shared_interner_id_limit(interner) * sizeof(uint32_t);
    return memset(xmalloc(size), 0xff, size); /* NO_ID */
}

static const struct location_key *location_key(const struct builder *builder, uint64_t id)
{
    return (const void *)shared_interner_key(builder->locations, (uint32_t)id).data;
}

/* Gives the table from interned ids to final ones. */
static uint32_t *order_locations(struct builder *builder)
{
    AUTO_VEC VEC(struct keyed) order = {0};
    uint32_t limit = shared_interner_id_limit(builder->locations);
    for (uint16_t is_return = 0; is_return <= 1; is_return++) {
        for (uint32_t id = 0; id < limit; id++) {
            const struct location_key *key = location_key(builder, id);
            if (key && key->is_return == is_return)
                vec_push(&order, (struct keyed){key->offset, id});
        }
    }
    sort_keyed(order.items, order.count);
    vec_for_each (item, &order) {
        const struct location_key *key = location_key(builder, item->value);
        item->key = (uint64_t)key->recording << 32 | (uint32_t)(key->image + 1);
    }
    sort_keyed(order.items, order.count);

    struct profile *profile = builder->profile;
    uint32_t *final_ids = new_id_table(builder->locations);
    vec_reserve(&profile->locations, order.count);
    vec_for_each (item, &order) {
        const struct location_key *key = location_key(builder, item->value);
        final_ids[item->value] = (uint32_t)profile->locations.count;
        struct profile_location *location = vec_add(&profile->locations);
        location->offset = key->offset;
        location->is_return = key->is_return;
        if (key->image != NO_ID)
            location->image =
                image_store_get(builder->recordings.items[key->recording]->images, key->image);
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
    const struct thread_key *key = (const void *)shared_interner_key(builder->threads, id).data;
    struct profile_thread *thread = vec_add(&profile->threads);
    *thread = (struct profile_thread){(uint32_t)key->recording, key->pid, key->tid};
    thread->comm = thread_name(profile, key->comm, key->tid);
    thread->process_comm = thread_name(profile, key->process_comm, key->pid);
    return (uint32_t)profile->threads.count - 1;
}

static uint32_t add_stack(struct builder *builder, uint32_t id)
{
    struct bytes key = shared_interner_key(builder->stacks, id);
    const uint32_t *words = (const void *)key.data;
    vec_push(&builder->profile->stacks,
             (struct profile_stack){words + 1, (uint32_t)(key.size / sizeof *words) - 1});
    return (uint32_t)builder->profile->stacks.count - 1;
}

/* Entries are in order of first appearance in the input, and threads and stacks follow them. */
static void order_threads_and_stacks(struct builder *builder)
{
    AUTO_FREE uint32_t *threads = new_id_table(builder->threads);
    AUTO_FREE uint32_t *stacks = new_id_table(builder->stacks);
    vec_reserve(&builder->profile->stacks, shared_interner_id_limit(builder->stacks));
    vec_for_each (entry, &builder->profile->entries) {
        if (threads[entry->thread] == NO_ID)
            threads[entry->thread] = add_thread(builder, entry->thread);
        if (stacks[entry->stack] == NO_ID)
            stacks[entry->stack] = add_stack(builder, entry->stack);
        entry->thread = threads[entry->thread];
        entry->stack = stacks[entry->stack];
    }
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
        struct profile_stack stack = builder->profile->stacks.items[id];
        uint32_t *locations = (uint32_t *)stack.locations;
        builder->stack_statuses.items[id] = (uint8_t)locations[-1];
        for (uint32_t i = 0; i < stack.depth; i++)
            locations[i] = renumbering->final_ids[locations[i]];
    }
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
    order_threads_and_stacks(builder);

    size_t count = profile->stacks.count;
    vec_reserve(&builder->stack_statuses, count);
    builder->stack_statuses.count = count;
    pool_run(profile->options.jobs, (count + STACKS_PER_TASK - 1) / STACKS_PER_TASK,
             renumber_stacks, &(struct renumbering){builder, final_ids});
    order_samples(profile);
}
