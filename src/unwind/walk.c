#include "unwind/walk.h"

#include "unwind/step.h"

enum { SP_AND_IP = 1U << ARCH_REG_SP | 1U << ARCH_REG_IP, FP_BIT = 1U << ARCH_REG_FP };

static const struct unwind_rule FRAME_POINTER_RULE = {
    .kind = UNWIND_FP, .fp_saved = true, .cfa_offset = 16, .fp_offset = -16};

struct walk {
    const struct unwind_input *input;
    struct unwind_result *result;
    struct stack_copy stack;
    struct unwind_rule rule; /* of the last frame */
    bool all_registers;      /* the slow path, which evaluates whole rows */
};

/* The small rules follow only sp, fp and ip. */
static inline enum step_status step_by_offset(const struct unwind_rule *rule, unsigned base,
                                              const struct stack_copy *stack,
                                              struct arch_regs *regs)
{
    if (!(regs->known >> base & 1))
        return STEP_NEEDS_REGISTER;
    uint64_t sp = regs->values[ARCH_REG_SP];
    uint64_t cfa = regs->values[base] + (uint64_t)rule->cfa_offset;
    uint64_t ip;
    enum step_status status = cfa > sp ? stack_read(stack, cfa - 8, &ip) : STEP_INVALID;
    if (status != STEP_OK)
        return status;

    regs->known &= SP_AND_IP | FP_BIT;
    /* Compilers do not describe the pops of an epilogue: a slot below sp has been restored. */
    uint64_t fp_slot = cfa + (uint64_t)rule->fp_offset;
    if (rule->fp_saved && fp_slot >= sp) {
        bool read = stack_read(stack, fp_slot, &regs->values[ARCH_REG_FP]) == STEP_OK;
        regs->known = SP_AND_IP | (read ? FP_BIT : 0);
    }
    regs->values[ARCH_REG_SP] = cfa;
    regs->values[ARCH_REG_IP] = ip;
    return STEP_OK;
}

static enum step_status step_by_frame_pointer(const struct stack_copy *stack,
                                              struct arch_regs *regs)
{
    uint64_t fp = regs->values[ARCH_REG_FP];
    if (fp % 8 || fp < regs->values[ARCH_REG_SP])
        return STEP_INVALID;
    return step_by_offset(&FRAME_POINTER_RULE, ARCH_REG_FP, stack, regs);
}

static bool returns_to_code(const struct walk *walk, const struct unwind_rule *rule)
{
    uint64_t slot = walk->result->regs.values[ARCH_REG_SP] + (uint64_t)rule->cfa_offset - 8;
    uint64_t address;
    struct unwind_rule unused;
    return stack_read(&walk->stack, slot, &address) == STEP_OK &&
           walk->input->lookup(walk->input->context, address - 1, false, &unused);
}

/* Moves the result's registers to the caller of the last frame. */
static inline enum step_status step(struct walk *walk, bool *caller_interrupted)
{
    const struct unwind_rule *rule = &walk->rule;
    struct arch_regs *regs = &walk->result->regs;
    *caller_interrupted = rule->kind == UNWIND_SIGNAL;
    if (rule->kind == UNWIND_SIGNAL)
        return step_over_signal(&walk->stack, regs);
    if (rule->kind == UNWIND_CFI || (walk->all_registers && rule->table)) {
        struct cfi_row row;
        if (!cfi_table_find_row(rule->table, rule->address, &row))
            return STEP_INVALID;
        *caller_interrupted = row.is_signal_frame;
        return step_by_row(&row, &walk->stack, regs);
    }
    if (rule->kind == UNWIND_SP || (rule->kind == UNWIND_LEAF && returns_to_code(walk, rule)))
        return step_by_offset(rule, ARCH_REG_SP, &walk->stack, regs);
    if (rule->kind == UNWIND_FP)
        return step_by_offset(rule, ARCH_REG_FP, &walk->stack, regs);
    return step_by_frame_pointer(&walk->stack, regs);
}

static enum unwind_kind kind_after_clone(const struct arch_regs *regs)
{
    uint64_t thread_id;
    if (regs_read(regs, ARCH_REG_RESULT, &thread_id) != STEP_OK)
        return UNWIND_NONE;
    return thread_id ? UNWIND_SP : UNWIND_ROOT;
}

/* Adds a frame and finds its rule. False if the walk ends here, with the reason in the result. */
static inline bool enter_frame(struct walk *walk, uint64_t address, bool interrupted, bool has_regs)
{
    const struct unwind_input *input = walk->input;
    struct unwind_result *result = walk->result;
    if (result->stack.depth == STACK_MAX_DEPTH) {
        result->stack.end = STACK_TOO_DEEP;
        return false;
    }
    if (!input->lookup(input->context, address - !interrupted, interrupted, &walk->rule)) {
        /* A sampled address is a fact wherever it lies; a return address must lie in code. */
        if (result->stack.depth) {
            result->stack.end = STACK_BAD_FRAME;
            return false;
        }
        walk->rule.kind = UNWIND_NONE;
    }
    if (UNLIKELY(walk->rule.kind == UNWIND_CLONE))
        walk->rule.kind = kind_after_clone(&result->regs);
    /* No call precedes the signal trampoline, so its address names it exactly. */
    interrupted |= walk->rule.kind == UNWIND_SIGNAL;
    const struct arch_regs *regs = &result->regs;
    bool has_fp = has_regs && (regs->known & FP_BIT);
    result->stack.frames[result->stack.depth++] =
        (struct stack_frame){.address = address,
                             .sp = has_regs ? regs->values[ARCH_REG_SP] : 0,
                             .fp = has_fp ? regs->values[ARCH_REG_FP] : 0,
                             .kind = interrupted ? FRAME_INTERRUPTED : FRAME_RETURN};
    result->stack.end = walk->rule.kind == UNWIND_ROOT ? STACK_REACHED_ROOT : STACK_NO_RULE;
    return walk->rule.kind != UNWIND_ROOT && walk->rule.kind != UNWIND_NONE;
}

static bool keeps_frame_pointer(const struct unwind_rule *rule)
{
    return rule->kind == UNWIND_CHAIN || rule->links_fp ||
           (rule->kind == UNWIND_FP && rule->cfa_offset == FRAME_POINTER_RULE.cfa_offset &&
            rule->fp_saved && rule->fp_offset == FRAME_POINTER_RULE.fp_offset);
}

/*
 * The kernel followed the frame pointers from the sampled fp. Retracing that through the copy
 * shows which frame record it read next. If that is the last frame's own, the chain continues the
 * walk, for as long as every function on it keeps a frame pointer.
 */
static void join_kernel_chain(struct walk *walk)
{
    const struct unwind_input *input = walk->input;
    const struct arch_regs *last = &walk->result->regs;
    if (!(input->regs.known & last->known & FP_BIT))
        return;
    size_t next = 1;
    for (uint64_t fp = input->regs.values[ARCH_REG_FP]; fp != last->values[ARCH_REG_FP]; next++) {
        uint64_t address;
        if (next >= input->fp_chain_size || stack_read(&walk->stack, fp + 8, &address) != STEP_OK ||
            address != input->fp_chain[next] || stack_read(&walk->stack, fp, &fp) != STEP_OK)
            return;
    }
    /* Without a record of its own, the switch hides its caller, whose record fp points at. */
    if (walk->rule.kind == UNWIND_SWITCH && !walk->rule.links_fp && next < input->fp_chain_size &&
        walk->result->stack.depth < STACK_MAX_DEPTH) {
        walk->result->stack.frames[walk->result->stack.depth++] = (struct stack_frame){0};
        walk->rule = FRAME_POINTER_RULE;
    }
    for (; next < input->fp_chain_size && keeps_frame_pointer(&walk->rule); next++) {
        bool goes_on = enter_frame(walk, input->fp_chain[next], false, false);
        /* There are no registers from which to resume beyond the copy. */
        if (walk->result->stack.end == STACK_NO_RULE)
            walk->result->stack.end = STACK_COPY_ENDED;
        if (!goes_on)
            return;
    }
}

/* False if it needs a register that only the slow path follows. */
static bool try_walk(struct walk *walk)
{
    struct unwind_result *result = walk->result;
    const uint64_t *values = result->regs.values;
    result->regs = walk->input->regs;
    result->stack.depth = 0;
    bool interrupted = !walk->input->resumed;
    while (enter_frame(walk, values[ARCH_REG_IP], interrupted, true)) {
        if (UNLIKELY(walk->rule.kind == UNWIND_SWITCH)) {
            result->stack.end = STACK_BAD_FRAME;
            join_kernel_chain(walk);
            return true;
        }
        uint64_t sp = values[ARCH_REG_SP];
        enum step_status status = step(walk, &interrupted);
        /* Only a signal may change stacks, and only an interrupted frame may be empty. */
        bool advanced = interrupted || values[ARCH_REG_SP] > sp ||
                        (values[ARCH_REG_SP] == sp &&
                         result->stack.frames[result->stack.depth - 1].kind == FRAME_INTERRUPTED);
        if (status == STEP_OK && advanced)
            continue;
        result->stack.end = status == STEP_BEYOND_STACK ? STACK_COPY_ENDED : STACK_BAD_FRAME;
        if (status == STEP_BEYOND_STACK)
            join_kernel_chain(walk);
        return status != STEP_NEEDS_REGISTER;
    }
    return true;
}

void unwind_walk(const struct unwind_input *input, struct unwind_result *result)
{
    struct walk walk = {.input = input,
                        .result = result,
                        .stack = {.bytes = input->stack, .base = input->regs.values[ARCH_REG_SP]}};
    if (!try_walk(&walk)) {
        walk.all_registers = true;
        try_walk(&walk);
    }
}
