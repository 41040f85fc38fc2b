/* Static flame graphs, as SVG with no script. view_flame_graph colours by the kind of code. */
#pragma once

#include "profile/query/comparison.h"
#include "view/export/writers.h"

/* The later recording, red where it got slower and blue where it got faster. */
void view_flame_graph_diff(const struct comparison *comparison, struct out *out);
