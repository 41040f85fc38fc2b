/* Turns the DWARF location of a variable into facts about registers and the stack. */
#pragma once

#include "datatype/flow/scope.h"

#if HAVE_DWARF

/* A register plus a constant. */
struct anchor {
    uint8_t reg; /* or FACT_FRAME */
    int64_t delta;
    bool known;
};

struct anchor variable_frame_base(const struct arch *arch, Dwarf_Die *function);

/* `block` is the innermost scope that has addresses, and bounds a location that has none. */
void variable_add_facts(struct scope *scope, struct type_reader *types, Dwarf_Die *variable,
                        Dwarf_Die *block, struct anchor frame_base);

#endif
