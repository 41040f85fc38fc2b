/* Static flame graphs, as SVG with no script. */
#pragma once

#include "profile/query/comparison.h"

/* Coloured by the kind of code. Widths count samples, or with `by_period` sum periods. */
void view_flame_graph(const struct profile *profile, uint32_t event, bool by_period,
                      struct out *out);

/* The later recording, red where it got slower and blue where it got faster. */
void view_flame_graph_diff(const struct comparison *comparison, struct out *out);
