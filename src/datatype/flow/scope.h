/* One function as its debug information describes it: code, variables and calls. */
#pragma once

#include "datatype/access.h"
#include "datatype/code/flow_graph.h"
#include "datatype/types/type_reader.h"

/* In place of a fact's register. */
enum {
    FACT_FRAME = ARCH_MAX_GENERAL_REGS, /* the canonical frame address */
    FACT_NOWHERE,   /* A pointer is in scope, but the compiler lost track of it. */
    FACT_NO_OBJECT, /* A vector that is read here belongs to no variable's type. */
};

/* An object of type `type` is at `reg + delta`. */
struct fact {
    const struct type *type;
    int64_t delta;
    uint64_t start, size; /* the bytes of it that are really there */
    uint32_t first, end;  /* the instructions before which this holds */
    uint8_t reg;
    bool is_pointer; /* A variable points to it; otherwise it is the variable. */
    bool in_array;   /* It is known to have neighbours of its type. */
};

struct callee {
    const struct type *result; /* NULL if unknown */
    bool never_returns;
    bool has_small_result; /* It is known to take no more than one register. */
};

struct scope {
    struct flow_graph graph;
    bool has_c_calls; /* Its calls follow the C calling convention. */
#if HAVE_DWARF
    Dwarf_Die function;
#endif
    /* From scope_read_variables: */
    VEC(struct fact) facts;
    uint32_t *active; /* for each instruction in turn, its facts */
    uint32_t *active_starts;
    struct callee *callees; /* for each instruction */
    bool has_variables;     /* False also for debug information that is only for line numbers. */
};

/* False, with nothing to free, if the function at `address` has no debug information or no code. */
bool scope_init(struct scope *scope, struct type_reader *types, const struct linkage *linkage,
                uint64_t address, enum access_outcome *why_not);
void scope_deinit(struct scope *scope);

/* Once, and only if an access is asked about: this is most of the cost. */
void scope_read_variables(struct scope *scope, struct type_reader *types);

#if HAVE_DWARF
/* Adds `fact` for all the instructions of `block`. */
void scope_add_block_fact(struct scope *scope, Dwarf_Die *block, struct fact fact);
#endif

#define scope_for_each_fact(fact, scope, instruction)                                              \
    for (uint32_t at_ = (scope)->active_starts[instruction];                                       \
         at_ < (scope)->active_starts[(instruction) + 1] &&                                        \
         ((fact) = &(scope)->facts.items[(scope)->active[at_]]);                                   \
         at_++)
