#include "base/pool.h"
#include "profile/build/builder.h"
#include "profile/transform/edit.h"
#include "profile/transform/transform.h"
#include "profile/transform/wall_time.h"

#include <inttypes.h>

/*
 * An image gets a warning if it has this many unnamed samples, and 1 in this many of all samples.
 */
enum { NOTABLE_SAMPLES = 2, NOTABLE_ONE_IN = 200 };

enum { ITEMS_PER_TASK = 16384 };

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
    /* A counter for user space may interrupt the kernel a moment late, which needs no cure. */
    bool wants_kernel = false;
    vec_for_each (event, &builder->profile->events)
        wants_kernel |= event->samples && !event->attr.exclude_kernel;
    struct map_slot pair;
    for (size_t at = 0; map_next(unnamed, &at, &pair);) {
        struct image *image = (struct image *)(uintptr_t)pair.key;
        if (pair.value < threshold || (image && image->kind == IMAGE_KERNEL && !wants_kernel))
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

static void limit_depth(const void *context, struct stack_edit *edit)
{
    const uint64_t *limit = context;
    while (stack_edit_next(edit)) {
        uint32_t depth = edit->old.stack->depth;
        edit->flags.cut |= depth > *limit;
        edit->path.count = 0;
        stack_path_add_reversed(&edit->path, edit->old.locations, MIN(depth, *limit));
        stack_edit_write(edit, 0);
    }
}

struct event_sum {
    uint64_t samples, period, exact_samples;
};

/* One worker's sums. */
struct sums_part {
    struct event_sum *events;
    struct profile_quality quality;
    struct map unnamed; /* samples by image */
};

struct summary {
    const struct profile *profile;
    bool *is_named; /* by location; unlike the locations, this fits in the CPU's cache */
    struct sums_part *parts;
};

static void find_named(void *context, size_t first, size_t end, unsigned worker)
{
    const struct summary *summary = context;
    const struct profile *profile = summary->profile;
    for (size_t id = first; id < end; id++)
        summary->is_named[id] =
            profile->symbols.items[profile->locations.items[id].symbol].info.raw_name;
}

static void sum_some_entries(void *context, size_t first, size_t end, unsigned worker)
{
    const struct summary *summary = context;
    const struct profile *profile = summary->profile;
    /* Work on a copy, since neighbours in the array share a cache line. */
    struct sums_part part = summary->parts[worker];
    if (!part.events)
        part.events = xcalloc(profile->events.count, sizeof *part.events);
    for (size_t id = first; id < end; id++) {
        const struct profile_entry *entry = &profile->entries.items[id];
        const struct profile_stack *stack = &profile->stacks.items[entry->stack];
        part.events[entry->event].samples += entry->samples;
        part.events[entry->event].period += entry->period;
        part.events[entry->event].exact_samples += entry->is_exact ? entry->samples : 0;
        part.quality.cut_stacks += stack->cut ? entry->samples : 0;
        part.quality.unread_stacks += stack->unread ? entry->samples : 0;
        if (!summary->is_named[stack->sampled]) {
            const struct image *image = profile->locations.items[stack->sampled].image;
            part.quality.unnamed_samples += entry->samples;
            *map_insert(&part.unnamed, (uintptr_t)image, NULL) += entry->samples;
        }
    }
    summary->parts[worker] = part;
}

static void add_part(struct profile *profile, struct sums_part *part, struct map *unnamed)
{
    for (size_t id = 0; part->events && id < profile->events.count; id++) {
        profile->events.items[id].samples += part->events[id].samples;
        profile->events.items[id].period += part->events[id].period;
        profile->events.items[id].exact_samples += part->events[id].exact_samples;
    }
    profile->quality.cut_stacks += part->quality.cut_stacks;
    profile->quality.unread_stacks += part->quality.unread_stacks;
    profile->quality.unnamed_samples += part->quality.unnamed_samples;
    struct map_slot pair;
    for (size_t at = 0; map_next(&part->unnamed, &at, &pair);)
        *map_insert(unnamed, pair.key, NULL) += pair.value;
    free(part->events);
    map_deinit(&part->unnamed);
}

/* Sums what passed the filters. Counts unnamed samples by image, and returns the total. */
static uint64_t sum_entries(struct profile *profile, struct map *unnamed)
{
    unsigned jobs = profile->options.jobs;
    AUTO_FREE bool *is_named = xcalloc(profile->locations.count, sizeof *is_named);
    AUTO_FREE struct sums_part *parts = xcalloc(jobs, sizeof *parts);
    struct summary summary = {profile, is_named, parts};
    pool_run_ranges(jobs, profile->locations.count, ITEMS_PER_TASK, find_named, &summary);
    pool_run_ranges(jobs, profile->entries.count, ITEMS_PER_TASK, sum_some_entries, &summary);
    for (unsigned worker = 0; worker < jobs; worker++)
        add_part(profile, &parts[worker], unnamed);
    uint64_t total = profile_sample_count(profile);
    /* This comes last, since --max-stack is no flaw of the recording. */
    if (profile->options.max_stack)
        profile_edit_stacks(profile, limit_depth, &profile->options.max_stack);
    return total;
}

void builder_summarize(struct builder *builder)
{
    struct profile *profile = builder->profile;
    profile->first_time = MIN(profile->first_time, profile->last_time);
    vec_for_each (recording, &builder->recordings) {
        profile->quality.lost_samples += (*recording)->info->lost_samples;
        profile->quality.recovered |= (*recording)->info->recovered;
    }
    if (profile->options.can_switch_frames) {
        /* The copy takes over what it would borrow, since the transform frees or changes that. */
        profile->untransformed = profile_copy(profile);
        profile->untransformed->borrows_samples = false;
        profile->borrows_samples = true;
        struct stack_blocks borrowed = profile->untransformed->stack_blocks;
        profile->untransformed->stack_blocks = profile->stack_blocks;
        profile->stack_blocks = borrowed;
    }
    profile_transform(profile, &builder->owners);

    CLEANUP(map_deinit) struct map unnamed = {0};
    uint64_t total = sum_entries(profile, &unnamed);
    profile_add_wall_time(profile);
    /* For a live stream, each refresh would repeat the warning with another count. */
    if (builder->is_whole_input)
        explain_unnamed(builder, &unnamed, total);
}

struct profile *profile_switch_frames(const struct profile *profile, enum frame_view frames)
{
    struct profile *copy = profile_copy(profile->untransformed);
    copy->options.frames = frames;
    CLEANUP(code_owners_deinit) struct code_owners owners;
    code_owners_init(&owners, copy);
    profile_transform(copy, &owners);
    CLEANUP(map_deinit) struct map unnamed = {0};
    sum_entries(copy, &unnamed);
    profile_add_wall_time(copy);
    return copy;
}
