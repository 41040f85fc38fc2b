/* Which bits of a word in memory an access is about, as the shifts and masks around it tell. */
#pragma once

#include "datatype/code/flow_graph.h"

/* For the memory operand of the instruction at `index`; 0 if the code does not tell. */
uint64_t bit_use_find(const struct flow_graph *graph, uint32_t index);
