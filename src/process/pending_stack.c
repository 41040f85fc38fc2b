#include "process/pending_stack.h"

#include "base/cursor.h"

/*
 * u32 tid, u32 flags, u64 time, u32 mask of registers by DWARF number, u32 stack size, a u64 for
 * each register in the mask, and the stack's bytes from sp up.
 */
enum { FLAG_RESUMED = 1 };

void pending_stack_encode(const struct pending_stack *pending, struct out *payload)
{
    const struct unwind_input *input = &pending->input;
    out_u32(payload, pending->tid);
    out_u32(payload, input->resumed ? FLAG_RESUMED : 0);
    out_u64(payload, pending->time);
    out_u32(payload, input->regs.known);
    out_u32(payload, (uint32_t)input->stack.size);
    for (unsigned reg = 0; reg < ARCH_REG_COUNT; reg++)
        if (input->regs.known >> reg & 1)
            out_u64(payload, input->regs.values[reg]);
    out_bytes(payload, input->stack.data, input->stack.size);
}

bool pending_stack_decode(struct bytes payload, struct pending_stack *pending)
{
    struct cursor cursor = cursor_make(payload.data, payload.size, false);
    *pending = (struct pending_stack){.tid = cursor_u32(&cursor)};
    struct unwind_input *input = &pending->input;
    input->resumed = cursor_u32(&cursor) & FLAG_RESUMED;
    pending->time = cursor_u64(&cursor);
    uint32_t known = input->regs.known = cursor_u32(&cursor);
    input->stack.size = cursor_u32(&cursor);
    for (unsigned reg = 0; reg < ARCH_REG_COUNT; reg++)
        if (known >> reg & 1)
            input->regs.values[reg] = cursor_u64(&cursor);
    input->stack.data = cursor_take(&cursor, input->stack.size);
    return !cursor.failed && known >> ARCH_REG_COUNT == 0 && (known >> ARCH_REG_IP & 1) &&
           (known >> ARCH_REG_SP & 1);
}
