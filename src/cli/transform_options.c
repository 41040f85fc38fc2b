#include "cli/transform_options.h"

void transform_args_deinit(struct transform_args *args)
{
    vec_deinit(&args->focus);
    vec_deinit(&args->ignore);
    vec_deinit(&args->hide);
}

bool transform_take_frames(void *target, const char *value, struct error *error)
{
    if (!str_equal(value, "program") && !str_equal(value, "all"))
        return error_set(error, "'%s' is neither program nor all", value);
    *(enum frame_view *)target = str_equal(value, "all") ? FRAMES_ALL : FRAMES_PROGRAM;
    return true;
}

/* A flag that is given several times matches what any of its patterns matches. */
static const char *join_patterns(const struct strings *patterns, struct arena *arena)
{
    const char *joined = NULL;
    vec_for_each (pattern, patterns)
        joined = joined ? arena_printf(arena, "%s|%s", joined, *pattern) : *pattern;
    return joined;
}

void transform_args_resolve(const struct transform_args *args, enum frame_view default_frames,
                            struct profile_options *options, struct arena *arena)
{
    options->frames = args->has_frames ? args->frames : default_frames;
    options->locates_unknown =
        options->frames == FRAMES_AUTOMATIC || (args->has_frames && args->frames == FRAMES_PROGRAM);
    options->focus = join_patterns(&args->focus, arena);
    options->ignore = join_patterns(&args->ignore, arena);
    options->hide = join_patterns(&args->hide, arena);
}
