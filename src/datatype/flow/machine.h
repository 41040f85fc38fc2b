/* The abstract machine that runs a function's instructions on values in place of numbers. */
#pragma once

#include "datatype/flow/scope.h"
#include "datatype/flow/value.h"

enum { MACHINE_MAX_SLOTS = 32 };

/* A word of the stack frame that a register was stored in. */
struct slot {
    int64_t offset;
    struct value value;
};

struct machine_state {
    struct value regs[ARCH_MAX_GENERAL_REGS];
    int64_t lowest_exposed; /* From this offset up, others may know an address in the frame. */
    uint32_t slot_count;
    struct slot slots[MACHINE_MAX_SLOTS];
};

struct flow_machine {
    const struct scope *scope;
    struct type_reader *types;
    const struct linkage *linkage;
    uint32_t at; /* the instruction that is about to run */
    struct machine_state state;
};

static inline const struct instruction *machine_instruction(const struct flow_machine *machine)
{
    return &machine->scope->graph.instructions.items[machine->at];
}

static inline const struct arch_registers *machine_registers(const struct flow_machine *machine)
{
    return &machine->linkage->arch->regs;
}

/* The state in which nothing is known. */
void machine_state_init(struct machine_state *state);
void machine_state_copy(struct machine_state *to, const struct machine_state *from);

/* Moves to the start of a block, and learns what the variables say there. */
void machine_enter(struct flow_machine *machine, const struct flow_block *block,
                   const struct machine_state *state);

/* Runs one instruction. Within the block, it then learns what the variables say at the next. */
void machine_step(struct flow_machine *machine);

/* Joins the machine's state into `state`, and tells whether that changed. */
bool machine_join_into(const struct flow_machine *machine, struct machine_state *state);
