/* One step from a frame's registers to its caller's. */
#pragma once

#include "unwind/cfi/row.h"

enum step_status {
    STEP_OK,
    STEP_BEYOND_STACK,   /* It needs bytes above those that were copied. */
    STEP_NEEDS_REGISTER, /* It needs a register whose value is unknown. */
    STEP_INVALID,
};

struct stack_copy {
    struct bytes bytes;
    uint64_t base;
};

static inline enum step_status stack_read(const struct stack_copy *stack, uint64_t address,
                                          uint64_t *value)
{
    uint64_t offset = address - stack->base;
    if (UNLIKELY(offset >= stack->bytes.size || stack->bytes.size - offset < sizeof *value))
        return address < stack->base ? STEP_INVALID : STEP_BEYOND_STACK;
    memcpy(value, stack->bytes.data + offset, sizeof *value);
    return STEP_OK;
}

static inline enum step_status regs_read(const struct arch_regs *regs, uint64_t reg,
                                         uint64_t *value)
{
    if (reg >= regs->arch->regs.count)
        return STEP_INVALID;
    *value = regs->values[reg];
    return regs->known >> reg & 1 ? STEP_OK : STEP_NEEDS_REGISTER;
}

/* Evaluates a DWARF expression, whose stack starts with `*initial` unless that is NULL. */
enum step_status expression_evaluate(struct bytes expression, const uint64_t *initial,
                                     const struct arch_regs *regs, const struct stack_copy *stack,
                                     uint64_t *value);

/* These change `regs` only on success. */
enum step_status step_by_row(const struct cfi_row *row, const struct stack_copy *stack,
                             struct arch_regs *regs);
enum step_status step_over_signal(const struct stack_copy *stack, struct arch_regs *regs);
