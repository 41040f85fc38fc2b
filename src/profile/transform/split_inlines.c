#include "profile/transform/split_inlines.h"

#include "profile/transform/edit.h"

/* The JIT functions whose place of definition is known, as a list for each name. */
struct definitions {
    struct map first_by_name; /* a function's id plus 1 */
    uint32_t *next;           /* by function; likewise, and 0 at the end */
};

static void definitions_init(struct definitions *definitions, const struct profile *profile)
{
    *definitions =
        (struct definitions){.next = xcalloc(profile->functions.count, sizeof(uint32_t))};
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        const struct profile_function *function = &profile->functions.items[id];
        if (!function->file)
            continue;
        uint64_t *first =
            map_insert(&definitions->first_by_name, (uintptr_t)function->bare_name, NULL);
        definitions->next[id] = (uint32_t)*first;
        *first = id + 1;
    }
}

static void definitions_deinit(struct definitions *definitions)
{
    map_deinit(&definitions->first_by_name);
    free(definitions->next);
}

/*
 * An inlined JIT function comes with a name and a current line, but not with the place of its
 * definition. It is the last function of that name that is defined above that line, if there is
 * one.
 */
static uint32_t find_definition(const struct definitions *definitions,
                                const struct profile *profile, const struct profile_frame *frame)
{
    const struct profile_function *functions = profile->functions.items;
    const struct profile_function *inlined = &functions[frame->function], *best = NULL;
    const uint64_t *first = map_find(&definitions->first_by_name, (uintptr_t)inlined->bare_name);
    for (uint64_t link = first ? *first : 0; link; link = definitions->next[link - 1]) {
        const struct profile_function *other = &functions[link - 1];
        if (other->dso == inlined->dso && other->file == frame->file &&
            other->line <= frame->line && (!best || other->line > best->line))
            best = other;
    }
    return best ? (uint32_t)(best - functions) : frame->function;
}

void profile_define_inlines(struct profile *profile)
{
    CLEANUP(definitions_deinit) struct definitions definitions;
    definitions_init(&definitions, profile);
    vec_for_each (location, &profile->locations) {
        struct profile_frame *frames = &profile->frames.items[location->first_frame];
        for (uint32_t i = 0; i + 1 < location->frame_count; i++)
            frames[i].function = find_definition(&definitions, profile, &frames[i]);
    }
}

void profile_split_inlines(struct profile *profile)
{
    profile_define_inlines(profile);
    CLEANUP(map_deinit) struct map inlined_symbols = {0};
    VEC(struct profile_location) split = {0};
    vec_reserve(&split, profile->frames.count);
    vec_for_each (location, &profile->locations) {
        for (uint32_t i = 0; i < location->frame_count; i++) {
            struct profile_location single = *location;
            single.first_frame += i;
            single.frame_count = 1;
            if (i + 1 < location->frame_count) {
                const struct profile_frame *frame = &profile->frames.items[single.first_frame];
                single.symbol = profile_get_inlined_symbol(profile, &inlined_symbols,
                                                           location->symbol, frame->function);
            }
            vec_push(&split, single);
        }
    }
    vec_deinit(&profile->locations);
    vec_move(&profile->locations, &split);
}
