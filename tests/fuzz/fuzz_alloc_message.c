/* A process chooses its registers and its stack, in which the recorder looks for a message. */
#include "arch/arch.h"
#include "base/cursor.h"
#include "record/allocations/message.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct perf_event_attr attr = {.sample_regs_user = arch_host()->regs.sample_mask};
    struct cursor input = cursor_make(data, size, false);
    const uint8_t *regs = cursor_take_array(
        &input, (uint64_t)__builtin_popcountll(attr.sample_regs_user), sizeof(uint64_t));
    if (input.failed)
        return 0;
    size_t stack_size = cursor_left(&input);
    struct perf_sample sample = {
        .regs_abi = PERF_SAMPLE_REGS_ABI_64,
        .regs = (const void *)regs,
        .stack = {.data = cursor_take(&input, stack_size), .size = stack_size}};
    struct alloc_message message;
    if (alloc_message_decode(&attr, &sample, 0, &message) &&
        (message.kind >= ALLOC_KIND_COUNT || strlen(message.text) >= ALLOC_TEXT_SIZE))
        abort();
    return 0;
}
