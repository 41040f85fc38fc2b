#include "unwind/step.h"

struct frame {
    const struct arch_regs *regs;
    const struct stack_copy *stack;
    uint64_t cfa;
};

static enum step_status evaluate(const struct cfi_column *column, const struct frame *frame,
                                 const uint64_t *initial, uint64_t *value)
{
    if (column->how != CFI_IN_REGISTER)
        return expression_evaluate(column->expression, initial, frame->regs, frame->stack, value);
    enum step_status status = regs_read(frame->regs, column->reg, value);
    *value += (uint64_t)column->offset;
    return status;
}

static enum step_status recover(const struct cfi_column *column, unsigned reg,
                                const struct frame *frame, uint64_t *value)
{
    const struct arch_registers *numbers = &frame->regs->arch->regs;
    uint64_t address = frame->cfa + (uint64_t)column->offset;
    switch (column->how) {
    case CFI_SAME:
        if (reg == numbers->sp) {
            *value = frame->cfa;
            return STEP_OK;
        }
        /* This includes scratch registers. Where a caller's CFI depends on one, as in OpenSSL's
         * assembly, its author has made sure that the callee leaves it alone. */
        return reg == numbers->ip ? STEP_INVALID : regs_read(frame->regs, reg, value);
    case CFI_IS_OFFSET:
        *value = address;
        return STEP_OK;
    case CFI_IN_REGISTER:
    case CFI_IS_EXPRESSION:
        return evaluate(column, frame, &frame->cfa, value);
    case CFI_AT_EXPRESSION: {
        enum step_status status = evaluate(column, frame, &frame->cfa, &address);
        if (status != STEP_OK)
            return status;
        break;
    }
    case CFI_AT_OFFSET:
        break;
    default:
        return STEP_INVALID;
    }
    /*
     * Compilers write no CFI for the pops of an epilogue. A slot that lies below sp has been
     * popped, so the register already has its value.
     */
    if (reg != numbers->ip && address < arch_regs_sp(frame->regs))
        return regs_read(frame->regs, reg, value);
    return stack_read(frame->stack, address, value);
}

enum step_status step_by_row(const struct cfi_row *row, const struct stack_copy *stack,
                             struct arch_regs *regs)
{
    struct frame frame = {.regs = regs, .stack = stack};
    enum step_status status = evaluate(&row->cfa, &frame, NULL, &frame.cfa);
    if (status != STEP_OK)
        return status;
    const struct arch_registers *numbers = &regs->arch->regs;
    struct arch_regs caller = {.arch = regs->arch};
    for (unsigned reg = 0; reg < numbers->count; reg++) {
        status = recover(&row->columns[reg], reg, &frame, &caller.values[reg]);
        if (status == STEP_OK)
            caller.known |= ARCH_REG_BIT(reg);
        else if (reg == numbers->return_column || reg == numbers->sp)
            return status;
    }
    arch_regs_set(&caller, numbers->ip, caller.values[numbers->return_column]);
    /* The caller's own call overwrote its link register. */
    if (!row->is_signal_frame)
        caller.known &= ~ARCH_REG_BIT(numbers->link);
    *regs = caller;
    return STEP_OK;
}

enum step_status step_over_signal(const struct stack_copy *stack, struct arch_regs *regs)
{
    const struct arch *arch = regs->arch;
    struct arch_regs interrupted = {.arch = arch, .known = ARCH_REG_BIT(arch->regs.count) - 1};
    for (unsigned reg = 0; reg < arch->regs.count; reg++) {
        uint64_t slot = arch_regs_sp(regs) + arch->frames.signal_slot(reg);
        enum step_status status = stack_read(stack, slot, &interrupted.values[reg]);
        if (status != STEP_OK)
            return status;
    }
    *regs = interrupted;
    return STEP_OK;
}
