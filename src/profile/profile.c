#include "profile/profile.h"

#include "process/mixed_stacks.h"
#include "profile/core_event.h"
#include "profile/input/recording.h"

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    profile_destroy(profile->untransformed);
    vec_for_each (recording, &profile->owned)
        recording_destroy(*recording);
    if (profile->owns_warnings)
        warnings_destroy(profile->warnings);
    vec_deinit(&profile->owned);
    vec_deinit(&profile->recordings);
    vec_deinit(&profile->events);
    vec_deinit(&profile->threads);
    vec_deinit(&profile->functions);
    vec_deinit(&profile->symbols);
    vec_deinit(&profile->frames);
    vec_deinit(&profile->locations);
    vec_deinit(&profile->stacks);
    vec_deinit(&profile->waits);
    vec_deinit(&profile->details);
    if (!profile->borrows_samples) {
        vec_deinit(&profile->entries);
        vec_deinit(&profile->samples);
    }
    arena_deinit(&profile->arena);
    stack_blocks_deinit(&profile->stack_blocks);
    interner_deinit(&profile->strings);
    interner_deinit(&profile->summaries);
    free(profile);
}

struct profile *profile_copy(const struct profile *profile)
{
    struct profile *copy = xmalloc(sizeof *copy);
    *copy = (struct profile){.options = profile->options,
                             .entries = profile->entries,
                             .samples = profile->samples,
                             .borrows_samples = true,
                             .first_time = profile->first_time,
                             .last_time = profile->last_time,
                             .quality = profile->quality,
                             .warnings = profile->warnings,
                             .has_jit_code = profile->has_jit_code,
                             .has_runtime = profile->has_runtime,
                             .shows_program = profile->shows_program};
#define COPY_ARRAY(name) vec_extend(&copy->name, profile->name.items, profile->name.count)
    COPY_ARRAY(recordings);
    COPY_ARRAY(events);
    COPY_ARRAY(threads);
    COPY_ARRAY(functions);
    COPY_ARRAY(symbols);
    COPY_ARRAY(frames);
    COPY_ARRAY(locations);
    COPY_ARRAY(stacks);
    COPY_ARRAY(stack_blocks);
    COPY_ARRAY(waits);
    COPY_ARRAY(details);
#undef COPY_ARRAY
    vec_for_each (block, &copy->stack_blocks)
        block->locations = NULL;
    return copy;
}

void profile_own_samples(struct profile *profile)
{
    if (!profile->borrows_samples)
        return;
    struct profile owned = {0};
    vec_extend(&owned.entries, profile->entries.items, profile->entries.count);
    vec_extend(&owned.samples, profile->samples.items, profile->samples.count);
    profile->entries = owned.entries;
    profile->samples = owned.samples;
    profile->borrows_samples = false;
}

uint32_t profile_stack_interpreted(const struct profile *profile, const struct profile_stack *stack)
{
    for (struct stack_walk walk = stack_walk_of(stack);
         profile->has_jit_code && stack_walk_next(&walk);) {
        const struct profile_location *location = &profile->locations.items[walk.location];
        enum symbol_kind kind = profile->symbols.items[location->symbol].kind;
        if (kind == SYMBOL_INTERPRETED)
            return walk.location;
        if (kind != SYMBOL_STUB && location->image && location->image->kind == IMAGE_JIT)
            break;
    }
    return NO_ID;
}

const struct profile_function *profile_stack_parent(const struct profile *profile,
                                                    const struct profile_stack *stack)
{
    const struct profile_function *parent = NULL;
    for (struct stack_walk walk = stack_walk_of(stack); stack_walk_next(&walk);) {
        const struct profile_location *location = &profile->locations.items[walk.location];
        const struct profile_frame *frames = &profile->frames.items[location->first_frame];
        for (uint32_t j = 0; j < location->frame_count; j++) {
            if (!profile->functions.items[frames[j].function].is_parent)
                continue;
            parent = &profile->functions.items[frames[j].function];
            if (!profile->options.outermost_parent)
                return parent;
        }
    }
    return parent;
}

bool profile_symbol_is_unread(const struct profile_symbol *symbol)
{
    return symbol->image && symbol->image->kind == IMAGE_JIT && symbol->info.name &&
           !symbol->info.file && str_equal(symbol->info.name, MIXED_UNREAD_NAME);
}

static bool equals_without_modifiers(const char *full, const char *name)
{
    return str_starts_with(full, name) && strchr(":", full[strlen(name)]);
}

bool profile_event_has_name(const struct profile_event *event, const char *name)
{
    size_t pmu_length = core_event_pmu_length(name);
    if (!pmu_length || strncmp(event->name, name, pmu_length + 1) != 0)
        return equals_without_modifiers(event->name, name);
    AUTO_FREE char *own = core_event_common_name(event->name);
    AUTO_FREE char *wanted = core_event_common_name(name);
    return equals_without_modifiers(own, wanted) ||
           (str_ends_with(wanted, "/") && str_starts_with(own, wanted));
}

bool profile_event_is_clock(const struct profile_event *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE &&
           (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
            event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

void profile_options_choose_event(struct profile_options *options, const char *name,
                                  bool is_for_people)
{
    options->separates_cores = core_event_pmu_length(name);
    options->waits = true;
    options->wall = name ? str_equal(name, WALL_EVENT_NAME) : is_for_people;
    options->waits_from_switches = options->wall || (name && str_equal(name, WAIT_EVENT_NAME));
}

uint32_t profile_wall_event(const struct profile *profile)
{
    bool has_wall = profile->events.count && vec_last(&profile->events)->is_wall;
    return has_wall ? (uint32_t)profile->events.count - 1 : NO_ID;
}

static bool is_choice(const struct profile_event *event, const char *name, bool first_choice)
{
    if (!name)
        return event->samples || !first_choice;
    return first_choice ? str_equal(event->name, name) : profile_event_has_name(event, name);
}

bool profile_choose_event(const struct profile *profile, const char *name, uint32_t *event,
                          struct error *error)
{
    *event = profile_wall_event(profile);
    if (!name && *event != NO_ID)
        return true;
    for (int pass = 0; pass < 2; pass++) {
        for (*event = 0; *event < profile->events.count; ++*event) {
            if (is_choice(&profile->events.items[*event], name, pass == 0))
                return true;
        }
    }
    const char *path = perf_reader_info(profile->recordings.items[0])->path;
    if (!name)
        return error_set(error, "%s has no events", path);
    if (str_equal(name, WALL_EVENT_NAME) || str_equal(name, WAIT_EVENT_NAME))
        return error_set(error, "%s has no event '%s'; record with --off-cpu, and without -e", path,
                         name);
    return error_set(error, "%s has no event '%s'; 'hotline report --events' lists them", path,
                     name);
}

void profile_function_write_name(const struct profile_function *function, struct out *text)
{
    if (function->named || function->located)
        out_str(text, function->name);
    else
        out_printf(text, function->dso[0] == '[' ? "%s" : "[%s]", function->dso);
}

uint64_t profile_wall_clock_start(const struct profile *profile)
{
    /* Several recordings need not share a clock, so then the start of the first is used. */
    const struct perf_info *info = perf_reader_info(profile->recordings.items[0]);
    if (!info->wall_clock_ns || profile->recordings.count > 1 || !profile->entries.count)
        return info->wall_clock_ns;
    return info->wall_clock_ns + profile->first_time - info->wall_clock_at;
}
