/* Names for what instructions call, jump to or refer to. */
#pragma once

#include "annotate/annotation.h"
#include "datatype/code/flow_graph.h"

/* Sets `jump`, `is_jump_target` and `target` of the instructions, which are those of `graph`. */
void annotation_name_targets(struct annotation *annotation, const struct flow_graph *graph,
                             const struct linkage *linkage, const struct profile *profile);
