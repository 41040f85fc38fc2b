#include "profile/transform/transform.h"

#include "profile/transform/call_sites.h"
#include "profile/transform/hide.h"
#include "profile/transform/program_view.h"
#include "profile/transform/selection.h"
#include "profile/transform/thread_pools.h"

bool transform_needs_stacks(const struct profile_options *options, bool has_jit_code)
{
    if (options->frames == FRAMES_PROGRAM || options->focus || options->ignore || options->hide ||
        options->parent)
        return true;
    return has_jit_code &&
           (options->frames == FRAMES_AUTOMATIC || options->symbols || options->can_switch_frames);
}

bool transform_may_hide_native_code(const struct profile *profile)
{
    const struct profile_options *options = &profile->options;
    bool sees_hidden_frames = options->focus || options->ignore || options->can_switch_frames ||
                              options->details || profile->waits.count;
    return profile->has_jit_code && options->frames != FRAMES_ALL && !sees_hidden_frames &&
           (options->inlines || options->lines);
}

static void mark_parents(struct profile *profile)
{
    AUTO_VEC struct function_matches matches = {0};
    function_pattern_match(profile, profile->options.parent, &matches);
    for (size_t id = 0; id < matches.count; id++)
        profile->functions.items[id].is_parent = matches.items[id];
}

void profile_transform(struct profile *profile, struct code_owners *owners)
{
    profile->has_runtime = owners->runtimes.count > 0;

    AUTO_VEC struct wait_sites sites = {0};
    wait_sites_find(&sites, profile, owners);

    CLEANUP(selection_deinit) struct selection selection;
    selection_init(&selection, profile);
    if (profile->options.frames != FRAMES_ALL)
        profile->shows_program = program_view_apply(profile, owners, &sites);
    if (profile->shows_program && profile->options.merges_pools)
        profile_find_thread_pools(profile);
    if (profile->options.hide)
        hide_frames(profile, profile->options.hide);
    if (profile->options.parent)
        mark_parents(profile);
    selection_apply(&selection, profile);
    if (profile->options.hides_unnamed)
        hide_unnamed_frames(profile);
    if (profile->options.frame_key != FRAME_BY_FUNCTION)
        profile_split_call_sites(profile);
}
