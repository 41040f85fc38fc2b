/* Decodes a function, and finds its control-flow graph. */
#pragma once

#include "datatype/code/flow_graph.h"

/* A larger function is not decoded. */
enum { FLOW_GRAPH_MAX_BYTES = 4 << 20 };

/* One part of a function; compilers move its cold paths to another. */
struct code_range {
    uint64_t address;
    struct bytes code;
};

/* `ranges` rise and do not overlap. `linkage` gives the CPU and the jump tables. */
void flow_graph_init(struct flow_graph *graph, const struct code_range *ranges, size_t count,
                     uint64_t entry, const struct linkage *linkage);
