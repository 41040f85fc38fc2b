#include "base/pool.h"
#include "profile/build/builder.h"
#include "runtime/registry.h"

enum { STACKS_PER_TASK = 4096 };

struct stacking {
    const struct builder *builder;
    const bool *is_root; /* by location */
};

/* Where threads begin. A chain of frame pointers that gets here has lost nothing that matters. */
static bool is_root_name(const char *name)
{
    static const char *const roots[] = {
        "_start",
        "_dl_start_user",
        "_dl_start",
        "__libc_start_call_main",
        "main",
        "start_thread",
        "clone",
        "__clone",
        "clone3",
        "__clone3",
        "__start_thread",
        "__libc_init",
        "runtime.goexit",
        "runtime.goexit.abi0",
        "runtime.mstart.abi0",
    };
    for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
        if (name[0] == roots[i][0] && str_equal(name, roots[i]))
            return true;
    return str_starts_with(name, "__libc_start_main") || runtime_is_root_function(name);
}

/*
 * The kernel does not say whether its walk of the frame pointers reached the root. It did not if
 * no root is on the chain, and the chain is as long as allowed or ends in a known function.
 */
static bool fp_chain_is_cut(const struct profile *profile, const struct profile_stack *stack,
                            const bool *is_root, bool at_limit)
{
    for (uint32_t i = stack->depth; i-- > 0;)
        if (is_root[stack->locations[i]])
            return false;
    for (uint32_t i = stack->depth; !at_limit && i-- > 0;) {
        const struct profile_location *location = &profile->locations.items[stack->locations[i]];
        if (location->image)
            return profile->functions.items[profile_location_function(profile, location)].named;
    }
    return at_limit;
}

static bool *find_roots(const struct profile *profile)
{
    AUTO_FREE bool *symbol_is_root = xcalloc(profile->symbols.count, sizeof(bool));
    for (size_t i = 0; i < profile->symbols.count; i++) {
        const struct profile_function *function =
            &profile->functions.items[profile->symbols.items[i].function];
        symbol_is_root[i] = !function->file && is_root_name(function->name);
    }
    bool *is_root = xcalloc(profile->locations.count, sizeof(bool));
    for (size_t i = 0; i < profile->locations.count; i++)
        is_root[i] = symbol_is_root[profile->locations.items[i].symbol];
    return is_root;
}

static uint32_t function_at(const struct profile *profile, uint32_t location)
{
    return profile_location_function(profile, &profile->locations.items[location]);
}

/*
 * The number of locations after the sampled one that are not its callers, in a stack that was taken
 * later. The thread may since have gone on in the same function, or have called others. If the
 * function is not on the stack any more, it has returned, and the interrupted one is its caller.
 */
static uint32_t count_later_frames(const struct profile *profile, const uint32_t *locations,
                                   uint32_t depth)
{
    enum { MOST_LATER_FRAMES = 4 };
    for (uint32_t i = 1; i < depth && i <= MOST_LATER_FRAMES; i++)
        if (function_at(profile, locations[i]) == function_at(profile, locations[0]))
            return i;
    return 0;
}

/* Turns the interned keys into the profile's stacks, in place. */
static void make_stacks(void *context, size_t index, unsigned worker)
{
    const struct stacking *stacking = context;
    const struct builder *builder = stacking->builder;
    const struct profile *profile = builder->profile;
    const uint32_t *location_ids = builder->location_ids;
    size_t end = MIN((index + 1) * STACKS_PER_TASK, profile->stacks.count);
    for (size_t id = index * STACKS_PER_TASK; id < end; id++) {
        struct bytes key = interner_key(&builder->stacks, (uint32_t)id);
        uint32_t word = *(const uint32_t *)key.data;
        enum stack_status status = word & ~STACK_TAKEN_LATER;
        uint32_t *locations = (uint32_t *)key.data + 1;
        uint32_t depth = (uint32_t)(key.size / sizeof *locations) - 1;
        for (uint32_t i = 0; i < depth; i++)
            locations[i] = location_ids[locations[i]];
        if (UNLIKELY(word & STACK_TAKEN_LATER)) {
            uint32_t later = count_later_frames(profile, locations, depth);
            locations[later] = locations[0];
            locations += later;
            depth -= later;
        }
        struct profile_stack stack = {
            .locations = locations, .sampled = locations[0], .depth = depth};
        stack.cut = status == STACK_CUT ||
                    (status != STACK_WHOLE &&
                     fp_chain_is_cut(profile, &stack, stacking->is_root, status == STACK_AT_LIMIT));
        profile->stacks.items[id] = stack;
    }
}

/* If the options ask for no stacks, each location becomes a stack of depth 1. */
static void make_single_stacks(const struct builder *builder)
{
    struct profile *profile = builder->profile;
    uint32_t *ids = arena_calloc(&profile->arena, profile->locations.count, sizeof *ids);
    vec_reserve(&profile->stacks, profile->locations.count);
    for (uint32_t id = 0; id < profile->locations.count; id++) {
        ids[id] = id;
        vec_push(&profile->stacks,
                 (struct profile_stack){.locations = &ids[id], .sampled = id, .depth = 1});
    }
    vec_for_each (entry, &profile->entries)
        entry->stack = builder->location_ids[entry->stack];
}

void builder_make_stacks(struct builder *builder)
{
    struct profile *profile = builder->profile;
    if (!profile->options.stacks) {
        make_single_stacks(builder);
        return;
    }
    size_t count = interner_count(&builder->stacks);
    vec_reserve(&profile->stacks, count);
    profile->stacks.count = count;
    AUTO_FREE bool *is_root = find_roots(profile);
    pool_run(profile->options.jobs, (count + STACKS_PER_TASK - 1) / STACKS_PER_TASK, make_stacks,
             &(struct stacking){builder, is_root});
    arena_adopt(&profile->stack_arena, &builder->stacks.arena);
    interner_deinit(&builder->stacks);
}
