#include "profile/builder.h"

#include <inttypes.h>

/* Unnamed samples get a warning when one image has this many, and this part of all. */
enum { PREFETCH_DISTANCE = 32 };
enum { NOTABLE_SAMPLES = 2, NOTABLE_ONE_IN = 200 };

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
        "erts_beamasm:normal_exit/0",
    };
    for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
        if (name[0] == roots[i][0] && str_equal(name, roots[i]))
            return true;
    return str_starts_with(name, "__libc_start_main");
}

/*
 * The kernel does not say whether its walk of the frame pointers reached the root. It did not if
 * no root is on the chain, and the chain is as long as allowed or ends in a known function.
 */
static bool chain_is_cut(const struct profile *profile, const struct profile_stack *stack,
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

static void mark_cut_stacks(struct builder *builder)
{
    struct profile *profile = builder->profile;
    AUTO_FREE bool *function_is_root = xcalloc(profile->functions.count, sizeof(bool));
    AUTO_FREE bool *is_root = xcalloc(profile->locations.count, sizeof(bool));
    for (size_t i = 0; i < profile->functions.count; i++)
        function_is_root[i] = profile->functions.items[i].file == NULL &&
                              is_root_name(profile->functions.items[i].name);
    for (size_t i = 0; i < profile->locations.count; i++)
        is_root[i] =
            function_is_root[profile_location_function(profile, &profile->locations.items[i])];

    for (size_t i = 0; i < profile->stacks.count; i++) {
        struct profile_stack *stack = &profile->stacks.items[i];
        const struct profile_stack *ahead =
            &profile->stacks.items[MIN(i + PREFETCH_DISTANCE, profile->stacks.count - 1)];
        __builtin_prefetch(ahead->locations + ahead->depth - 1);
        uint8_t status = builder->stack_statuses.items[i];
        stack->cut = status == STACK_CUT ||
                     (status != STACK_WHOLE &&
                      chain_is_cut(profile, stack, is_root, status == STACK_AT_LIMIT));
    }
}

static bool symbol_passes(const struct profile *profile, const struct profile_symbol *symbol)
{
    const struct profile_options *options = &profile->options;
    const struct profile_function *function = &profile->functions.items[symbol->function];
    const struct image_symbol *info = &symbol->info;
    return (filter_has_name(options->dsos, function->dso) ||
            (symbol->image && filter_has_name(options->dsos, symbol->image->path))) &&
           (filter_has_name(options->symbols, function->name) ||
            (info->raw_name && (filter_has_name(options->symbols, info->name) ||
                                filter_has_name(options->symbols, info->raw_name))));
}

static void filter_by_name(struct profile *profile)
{
    if (!profile->options.dsos && !profile->options.symbols)
        return;
    AUTO_FREE bool *passes = xcalloc(profile->symbols.count, sizeof *passes);
    for (size_t i = 0; i < profile->symbols.count; i++)
        passes[i] = symbol_passes(profile, &profile->symbols.items[i]);

    AUTO_FREE uint32_t *new_ids = xcalloc(profile->entries.count, sizeof *new_ids);
    uint32_t kept = 0;
    for (size_t i = 0; i < profile->entries.count; i++) {
        struct profile_entry entry = profile->entries.items[i];
        new_ids[i] = passes[profile_entry_location(profile, &entry)->symbol] ? kept : NO_ID;
        if (new_ids[i] != NO_ID)
            profile->entries.items[kept++] = entry;
    }
    profile->entries.count = kept;

    size_t kept_samples = 0;
    vec_for_each (sample, &profile->samples) {
        sample->entry = new_ids[sample->entry];
        if (sample->entry != NO_ID)
            profile->samples.items[kept_samples++] = *sample;
    }
    profile->samples.count = kept_samples;
}

static void explain_anonymous_code(struct builder *builder, const struct map *unnamed,
                                   uint64_t threshold)
{
    vec_for_each (recording, &builder->recordings) {
        const struct timeline *timeline = (*recording)->timeline;
        for (uint32_t id = 0; id < timeline_space_count(timeline); id++) {
            const struct address_space *space = timeline_space(timeline, id);
            const uint64_t *samples =
                space->anonymous ? map_find(unnamed, (uintptr_t)space->anonymous) : NULL;
            if (samples && *samples >= threshold)
                jit_sources_explain((*recording)->jit, space, *samples);
        }
    }
}

/* `unnamed` counts samples by image. */
static void explain_unnamed(struct builder *builder, const struct map *unnamed, uint64_t total)
{
    uint64_t threshold = MAX(total / NOTABLE_ONE_IN, MIN((uint64_t)NOTABLE_SAMPLES, total));
    struct warnings *warnings = builder->profile->warnings;
    struct map_slot pair;
    for (size_t at = 0; map_next(unnamed, &at, &pair);) {
        struct image *image = (struct image *)(uintptr_t)pair.key;
        if (pair.value < threshold)
            continue;
        if (!image)
            warnings_add(warnings,
                         "%" PRIu64 " samples have no name: the recording has no mapping at their "
                         "addresses",
                         pair.value);
        else if (image->kind != IMAGE_ANONYMOUS)
            warnings_add(warnings, "%" PRIu64 " samples in %s have no name: %s", pair.value,
                         image->path, image_explain_missing_names(image));
    }
    explain_anonymous_code(builder, unnamed, threshold);
}

static void limit_stacks(struct profile *profile)
{
    uint64_t limit = profile->options.max_stack;
    vec_for_each (stack, &profile->stacks)
        if (limit && stack->depth > limit)
            *stack = (struct profile_stack){stack->locations, (uint32_t)limit, true};
}

void builder_conclude(struct builder *builder)
{
    struct profile *profile = builder->profile;
    struct profile_quality *quality = &profile->quality;
    if (profile->options.stacks)
        mark_cut_stacks(builder);
    filter_by_name(profile);

    CLEANUP(map_deinit) struct map unnamed = {0};
    uint64_t total = 0;
    vec_for_each (entry, &profile->entries) {
        profile->events.items[entry->event].samples += entry->samples;
        profile->events.items[entry->event].period += entry->period;
        total += entry->samples;
        if (profile->stacks.items[entry->stack].cut)
            quality->cut_stacks += entry->samples;
        const struct profile_symbol *symbol =
            &profile->symbols.items[profile_entry_location(profile, entry)->symbol];
        if (!symbol->info.raw_name) {
            quality->unnamed_samples += entry->samples;
            *map_insert(&unnamed, (uintptr_t)symbol->image, NULL) += entry->samples;
        }
    }
    limit_stacks(profile); /* What the user cuts is no fault of the recording. */
    profile->first_time = MIN(profile->first_time, profile->last_time);

    vec_for_each (recording, &builder->recordings) {
        quality->lost_samples += (*recording)->info->lost_samples;
        quality->recovered |= (*recording)->info->recovered;
    }
    /* The pieces of a live stream would each repeat it with another count. */
    if (builder->is_whole_input)
        explain_unnamed(builder, &unnamed, total);
}
