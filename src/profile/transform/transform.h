/*
 * The stack transform, which lies under every view: --frames, --focus, --ignore and --hide, and the
 * filters on names, which depend on it. It rewrites the profile, so views need not know of it.
 * Afterwards two stacks may be equal, and a location or function may be in no stack.
 */
#pragma once

#include "profile/transform/owners.h"

/* Whether a profile with these options must read stacks, even if its views show none. */
bool transform_needs_stacks(const struct profile_options *options, bool has_jit_code);

/*
 * Whether perhaps only the frames of JIT code can be seen after the transform. If so,
 * program_view_hides_native_code decides, from frames that need not have native inlines.
 */
bool transform_may_hide_native_code(const struct profile *profile);

/* Applies the profile's own options. It leaves the totals of the events to the caller. */
void profile_transform(struct profile *profile, struct code_owners *owners);
