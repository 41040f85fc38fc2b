#include "profile/transform/edit.h"

#include "base/pool.h"

enum { STACKS_PER_TASK = 4096 };

uint32_t profile_add_placeholder(struct profile *profile, const char *name, const char *dso)
{
    uint32_t function = (uint32_t)profile->functions.count;
    vec_push(
        &profile->functions,
        (struct profile_function){
            .name = name, .bare_name = name, .dso = dso, .kind = IMAGE_ANONYMOUS, .named = true});
    vec_push(&profile->locations,
             (struct profile_location){.symbol = (uint32_t)profile->symbols.count,
                                       .first_frame = (uint32_t)profile->frames.count,
                                       .frame_count = 1});
    vec_push(&profile->symbols, (struct profile_symbol){.info = {.raw_name = name, .name = name},
                                                        .function = function,
                                                        .kind = SYMBOL_PLACEHOLDER});
    vec_push(&profile->frames, (struct profile_frame){.function = function});
    return (uint32_t)profile->locations.count - 1;
}

uint32_t profile_get_inlined_symbol(struct profile *profile, struct map *known, uint32_t outer,
                                    uint32_t function)
{
    bool added;
    uint64_t *id = map_insert(known, (uint64_t)outer << 32 | function, &added);
    if (added) {
        const struct profile_function *inlined = &profile->functions.items[function];
        struct profile_symbol symbol = profile->symbols.items[outer];
        symbol.function = function;
        symbol.kind = SYMBOL_INLINED;
        symbol.info.raw_name = symbol.info.name = inlined->bare_name;
        symbol.info.file = inlined->file;
        symbol.info.line = inlined->line;
        *id = profile->symbols.count;
        vec_push(&profile->symbols, symbol);
    }
    return (uint32_t)*id;
}

struct replacement {
    stack_maker *make;
    const void *context;
    struct profile_stack *stacks;
    size_t count;
    struct arena *arenas; /* one for each worker */
};

static void make_some_stacks(void *context, size_t index, unsigned worker)
{
    const struct replacement *replacement = context;
    AUTO_VEC struct u32s locations = {0};
    size_t first = index * STACKS_PER_TASK;
    size_t end = MIN(first + STACKS_PER_TASK, replacement->count);
    for (size_t id = first; id < end; id++) {
        size_t start = locations.count;
        bool cut = replacement->make(replacement->context, (uint32_t)id, &locations);
        replacement->stacks[id] =
            (struct profile_stack){.sampled = locations.items[start],
                                   .depth = (uint32_t)(locations.count - start),
                                   .cut = cut};
    }
    const uint32_t *next =
        arena_copy(&replacement->arenas[worker], locations.items, locations.count * sizeof *next);
    for (size_t id = first; id < end; next += replacement->stacks[id++].depth)
        replacement->stacks[id].locations = next;
}

void profile_replace_stacks(struct profile *profile, size_t count, stack_maker *make,
                            const void *context)
{
    unsigned jobs = profile->options.jobs;
    AUTO_FREE struct arena *arenas = xcalloc(jobs, sizeof *arenas);
    struct profile_stack *stacks = xcalloc(count + 1, sizeof *stacks);
    pool_run(jobs, (count + STACKS_PER_TASK - 1) / STACKS_PER_TASK, make_some_stacks,
             &(struct replacement){make, context, stacks, count, arenas});
    if (!profile->untransformed)
        arena_deinit(&profile->stack_arena);
    for (unsigned worker = 0; worker < jobs; worker++)
        arena_adopt(&profile->stack_arena, &arenas[worker]);
    free(profile->stacks.items);
    profile->stacks.items = stacks;
    profile->stacks.count = profile->stacks.capacity = count;
}
