#include "unwind/step.h"

#include "arch/x86_64/frames.h"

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
    uint64_t address = frame->cfa + (uint64_t)column->offset;
    switch (column->how) {
    case CFI_SAME:
        if (reg == ARCH_REG_SP) {
            *value = frame->cfa;
            return STEP_OK;
        }
        return ARCH_CALLEE_SAVED >> reg & 1 ? regs_read(frame->regs, reg, value) : STEP_INVALID;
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
    /* Compilers do not describe the pops of an epilogue: a slot below sp has been restored. */
    if (reg != ARCH_REG_IP && address < frame->regs->values[ARCH_REG_SP])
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
    struct arch_regs caller = {0};
    for (unsigned reg = 0; reg < ARCH_REG_COUNT; reg++) {
        status = recover(&row->columns[reg], reg, &frame, &caller.values[reg]);
        if (status == STEP_OK)
            caller.known |= 1U << reg;
        else if (reg == ARCH_REG_IP || reg == ARCH_REG_SP)
            return status;
    }
    *regs = caller;
    return STEP_OK;
}

enum step_status step_over_signal(const struct stack_copy *stack, struct arch_regs *regs)
{
    struct arch_regs interrupted = {.known = (1U << ARCH_REG_COUNT) - 1};
    for (unsigned reg = 0; reg < ARCH_REG_COUNT; reg++) {
        uint64_t slot = regs->values[ARCH_REG_SP] + arch_signal_slot(reg);
        enum step_status status = stack_read(stack, slot, &interrupted.values[reg]);
        if (status != STEP_OK)
            return status;
    }
    *regs = interrupted;
    return STEP_OK;
}
