/* A profile, or a comparison of two, as an interactive page that needs no other file. */
#pragma once

#include "profile/query/comparison.h"
#include "profile/query/cost.h"

/*
 * The page starts with `metric`, and also has the other events. The profile needs `samples` and
 * `can_switch_frames`. With `lines`, the page also has the text of hot source lines.
 */
void view_page(const struct profile *profile, const struct cost_metric *metric, struct out *out);

/* The comparison's profile needs `stacks`, and may have `lines`. */
void view_page_diff(const struct comparison *comparison, struct out *out);
