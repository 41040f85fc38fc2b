/*
 * Runs the machine over a function's control-flow graph until the state at each block stops
 * changing.
 */
#pragma once

#include "datatype/flow/machine.h"

/* A function with more blocks is analysed one block at a time, which bounds the memory. */
enum { DATAFLOW_MAX_BLOCKS = 100000 };

struct dataflow {
    struct scope *scope;
    struct flow_machine machine;
    struct machine_state *states; /* at the start of each block; NULL if it gave up */
    bool positioned;              /* The analysis has run, and the machine is at an instruction. */
};

void dataflow_init(struct dataflow *flow, struct scope *scope, struct type_reader *types,
                   const struct linkage *linkage);
void dataflow_deinit(struct dataflow *flow);

/* What an instruction touches. Asking in rising order is fastest. */
struct data_access dataflow_access(struct dataflow *flow, uint32_t instruction);
