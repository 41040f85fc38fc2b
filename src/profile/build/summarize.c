#include "profile/build/builder.h"

#include <inttypes.h>

/*
 * An image gets a warning if it has this many unnamed samples, and 1 in this many of all samples.
 */
enum { NOTABLE_SAMPLES = 2, NOTABLE_ONE_IN = 200 };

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
            *stack = (struct profile_stack){.locations = stack->locations,
                                            .sampled = stack->sampled,
                                            .depth = (uint32_t)limit,
                                            .cut = true};
}

/*
 * Says for each location whether it has a name. Unlike the locations and their symbols, this table
 * fits in the CPU's cache.
 */
static bool *find_named(const struct profile *profile)
{
    bool *is_named = xcalloc(profile->locations.count, sizeof *is_named);
    for (size_t i = 0; i < profile->locations.count; i++)
        is_named[i] = profile->symbols.items[profile->locations.items[i].symbol].info.raw_name;
    return is_named;
}

static uint64_t count_unread(const struct profile *profile)
{
    AUTO_FREE bool *is_unread = xcalloc(profile->locations.count, sizeof *is_unread);
    bool any = false;
    for (size_t i = 0; i < profile->locations.count; i++) {
        const struct profile_location *location = &profile->locations.items[i];
        if (!location->image || location->image->kind != IMAGE_JIT)
            continue;
        const struct image_symbol *symbol = &profile->symbols.items[location->symbol].info;
        is_unread[i] = symbol->name && !symbol->file && str_equal(symbol->name, MIXED_UNREAD_NAME);
        any |= is_unread[i];
    }
    uint64_t samples = 0;
    for (size_t i = 0; any && i < profile->entries.count; i++) {
        const struct profile_stack *stack = &profile->stacks.items[profile->entries.items[i].stack];
        uint32_t depth = 0;
        while (depth < stack->depth && !is_unread[stack->locations[depth]])
            depth++;
        samples += depth < stack->depth ? profile->entries.items[i].samples : 0;
    }
    return samples;
}

void builder_summarize(struct builder *builder)
{
    struct profile *profile = builder->profile;
    struct profile_quality *quality = &profile->quality;
    filter_by_name(profile);

    CLEANUP(map_deinit) struct map unnamed = {0};
    AUTO_FREE bool *is_named = find_named(profile);
    uint64_t total = 0;
    vec_for_each (entry, &profile->entries) {
        profile->events.items[entry->event].samples += entry->samples;
        profile->events.items[entry->event].period += entry->period;
        total += entry->samples;
        if (profile->stacks.items[entry->stack].cut)
            quality->cut_stacks += entry->samples;
        if (!is_named[profile->stacks.items[entry->stack].sampled]) {
            const struct image *image = profile_entry_location(profile, entry)->image;
            quality->unnamed_samples += entry->samples;
            *map_insert(&unnamed, (uintptr_t)image, NULL) += entry->samples;
        }
    }
    vec_for_each (recording, &builder->recordings) {
        if ((*recording)->runtime_functions) {
            quality->unread_stacks = count_unread(profile);
            break;
        }
    }
    limit_stacks(profile); /* This comes last, since --max-stack is no flaw of the recording. */
    profile->first_time = MIN(profile->first_time, profile->last_time);

    vec_for_each (recording, &builder->recordings) {
        quality->lost_samples += (*recording)->info->lost_samples;
        quality->recovered |= (*recording)->info->recovered;
    }
    /* For a live stream, each refresh would repeat the warning with another count. */
    if (builder->is_whole_input)
        explain_unnamed(builder, &unnamed, total);
}
