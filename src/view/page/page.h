/* A profile as an interactive page that needs no other file. */
#pragma once

#include "profile/query/cost.h"

/* The profile needs `samples`. With `lines`, the page also has the text of hot source lines. */
void view_page(const struct profile *profile, const struct cost_metric *metric, struct out *out);
