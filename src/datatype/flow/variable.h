/* Turns the DWARF location of a variable into facts about registers and the stack. */
#pragma once

#include "datatype/code/flow_graph.h"
#include "datatype/flow/fact.h"
#include "datatype/types/type_reader.h"

#if HAVE_DWARF

/* A register plus a constant. */
struct register_offset {
    uint8_t reg; /* or FACT_FRAME */
    int64_t delta;
    bool known;
};

struct register_offset variable_frame_base(const struct arch *arch, Dwarf_Die *function);

/* The function whose variables are being read, and where their facts go. */
struct variable_reader {
    const struct flow_graph *graph;
    struct type_reader *types;
    struct register_offset frame_base;
    struct facts *facts;
};

/* `block` is the innermost scope with addresses. A location without a range holds in all of it. */
void variable_add_facts(const struct variable_reader *reader, Dwarf_Die *variable,
                        Dwarf_Die *block);

/* Adds `fact` for all the instructions of `block`. */
void facts_add_for_block(const struct variable_reader *reader, Dwarf_Die *block, struct fact fact);

#endif
