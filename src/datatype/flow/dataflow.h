/* Runs the machine over a function's whole graph, until what it knows at each block is settled. */
#pragma once

#include "datatype/flow/machine.h"

/* A function with more blocks is analysed one block at a time, which bounds the memory. */
enum { DATAFLOW_MAX_BLOCKS = 100000 };

struct dataflow {
    struct scope *scope;
    struct flow_machine machine;
    struct machine_state *states; /* at the start of each block; NULL if it gave up */
    bool positioned; /* `states` were sought, and the machine stands at an instruction. */
};

void dataflow_init(struct dataflow *flow, struct scope *scope, struct type_reader *types,
                   const struct linkage *linkage);
void dataflow_deinit(struct dataflow *flow);

/* What an instruction touches. Fastest in rising order. */
struct data_access dataflow_access(struct dataflow *flow, uint32_t instruction);
