#include "profile/transform/selection.h"

#include "base/pool.h"
#include "profile/query/frame_walk.h"
#include "profile/transform/filter.h"

enum { ENTRIES_PER_TASK = 8192 };

/* What is true of a location, or of an entry. */
enum mark {
    MARK_FOCUSED = 1 << 0,
    MARK_IGNORED = 1 << 1,
    MARK_DSO = 1 << 2,      /* It passes --dsos. */
    MARK_SYMBOL = 1 << 3,   /* It passes --symbols. */
    MARK_NAMED = 1 << 4,    /* Only for an entry: it passes both. */
    MARK_RESOLVED = 1 << 5, /* It has a name, or need not have one. */
};

struct marking {
    const struct profile *profile;
    const uint8_t *location_marks;
    uint8_t *entry_marks;
    bool whole_stacks; /* Otherwise only the first location of each is looked at. */
};

static uint8_t mark_symbol(const struct profile *profile, const struct profile_symbol *symbol)
{
    const char *dsos = profile->options.dsos, *symbols = profile->options.symbols;
    const struct profile_function *function = &profile->functions.items[symbol->function];
    const struct image_symbol *info = &symbol->info;
    bool passes_dsos = filter_has_name(dsos, function->dso) ||
                       (symbol->image && filter_has_name(dsos, symbol->image->path));
    bool passes_symbols = filter_has_name(symbols, function->name) ||
                          (function->located && filter_has_name(symbols, "[unknown]")) ||
                          (info->raw_name && (filter_has_name(symbols, info->name) ||
                                              filter_has_name(symbols, info->raw_name)));
    bool is_resolved = function->named || !profile->options.hides_unnamed;
    return (is_resolved ? MARK_RESOLVED : 0) | (passes_dsos ? MARK_DSO : 0) |
           (passes_symbols ? MARK_SYMBOL : 0);
}

static uint8_t *mark_locations(struct selection *selection, const struct profile *profile)
{
    function_pattern_match(profile, profile->options.focus, &selection->focused);
    function_pattern_match(profile, profile->options.ignore, &selection->ignored);
    AUTO_FREE uint8_t *symbol_marks = xcalloc(profile->symbols.count, 1);
    for (size_t id = 0; id < profile->symbols.count; id++)
        symbol_marks[id] = mark_symbol(profile, &profile->symbols.items[id]);

    uint8_t *marks = xcalloc(profile->locations.count, 1);
    for (uint32_t id = 0; id < profile->locations.count; id++) {
        marks[id] = symbol_marks[profile->locations.items[id].symbol];
        struct frame_walk walk = frame_walk_of_locations(&id, 1, WALK_OUTWARDS);
        for (const struct profile_frame *frame; (frame = frame_walk_next(profile, &walk));)
            marks[id] |= (selection->focused.items[frame->function] ? MARK_FOCUSED : 0) |
                         (selection->ignored.items[frame->function] ? MARK_IGNORED : 0);
    }
    return marks;
}

/* `anywhere` has the marks of all its locations that count. */
static uint8_t mark_stack(const struct marking *marking, const struct profile_stack *stack,
                          uint8_t anywhere)
{
    const uint8_t *marks = marking->location_marks;
    uint8_t sampled = marks[stack->sampled];
    if (marking->whole_stacks && (sampled & (MARK_DSO | MARK_SYMBOL)) == MARK_DSO) {
        uint32_t interpreted = profile_stack_interpreted(marking->profile, stack);
        sampled |= interpreted == NO_ID ? 0 : marks[interpreted] & MARK_SYMBOL;
    }
    anywhere |= sampled;
    bool is_named = sampled & MARK_DSO && sampled & MARK_SYMBOL;
    return (sampled & MARK_RESOLVED) | (anywhere & (MARK_FOCUSED | MARK_IGNORED)) |
           (is_named ? MARK_NAMED : 0);
}

static void mark_some_entries(void *context, size_t first, size_t end, unsigned worker)
{
    const struct marking *marking = context;
    const struct profile *profile = marking->profile;
    bool marks_callers =
        marking->whole_stacks && (profile->options.focus || profile->options.ignore);
    CLEANUP(stack_cursor_deinit) struct stack_cursor cursor = {0};
    AUTO_VEC VEC(uint8_t) marks = {0}; /* by level: those of all locations up to there */
    for (size_t id = first; id < end; id++) {
        const struct profile_stack *stack =
            &profile->stacks.items[profile->entries.items[id].stack];
        marks.count = marks_callers ? stack_cursor_move(&cursor, stack) : 0;
        uint8_t all = marks.count ? *vec_last(&marks) : 0;
        while (marks_callers && marks.count < stack->depth) {
            all |= marking->location_marks[stack_cursor_at(&cursor, (uint32_t)marks.count)];
            vec_push(&marks, all);
        }
        marking->entry_marks[id] |= mark_stack(marking, stack, all);
    }
}

static void mark_entries(struct selection *selection, const struct profile *profile,
                         bool whole_stacks)
{
    AUTO_FREE uint8_t *location_marks = mark_locations(selection, profile);
    struct marking marking = {profile, location_marks, selection->entry_marks, whole_stacks};
    pool_run_ranges(profile->options.jobs, profile->entries.count, ENTRIES_PER_TASK,
                    mark_some_entries, &marking);
}

void selection_init(struct selection *selection, const struct profile *profile)
{
    const struct profile_options *options = &profile->options;
    *selection = (struct selection){0};
    if (!options->focus && !options->ignore && !options->dsos && !options->symbols &&
        !options->hides_unnamed && !options->needs_parent)
        return;
    selection->entry_marks = xcalloc(profile->entries.count + 1, 1);
    mark_entries(selection, profile, true);
}

void selection_deinit(struct selection *selection)
{
    vec_deinit(&selection->focused);
    vec_deinit(&selection->ignored);
    free(selection->entry_marks);
}

void selection_apply(struct selection *selection, struct profile *profile)
{
    if (!selection->entry_marks)
        return;
    if (profile->shows_program || profile->options.hide)
        mark_entries(selection, profile, false);

    profile_own_samples(profile);
    uint8_t wanted = MARK_NAMED | MARK_RESOLVED | (profile->options.focus ? MARK_FOCUSED : 0);
    AUTO_FREE uint32_t *new_ids = xcalloc(profile->entries.count, sizeof *new_ids);
    uint32_t kept = 0;
    for (size_t id = 0; id < profile->entries.count; id++) {
        const struct profile_entry *entry = &profile->entries.items[id];
        bool lacks_parent = profile->options.needs_parent &&
                            !profile_stack_parent(profile, &profile->stacks.items[entry->stack]);
        /* As in perf, percentages are then of the samples that have names. */
        if (!(selection->entry_marks[id] & MARK_RESOLVED)) {
            profile->events.items[entry->event].all_samples -= entry->samples;
            profile->events.items[entry->event].all_period -= entry->period;
        }
        new_ids[id] = selection->entry_marks[id] == wanted && !lacks_parent ? kept : NO_ID;
        if (new_ids[id] != NO_ID)
            profile->entries.items[kept++] = profile->entries.items[id];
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
