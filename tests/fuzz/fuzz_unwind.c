/* The input is at once a CFI section, a function's code and a stack. */
#include "arch/x86_64/registers.h"
#include "base/cursor.h"
#include "process/pending_stack.h"
#include "unwind/cfi/cfi.h"
#include "unwind/walk.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct code {
    const struct cfi_table *table;
    struct bytes bytes;
    unsigned lookups;
};

static bool find_rule(void *context, uint64_t address, bool interrupted, struct unwind_rule *rule)
{
    struct code *code = context;
    address %= 0x4000;
    if (!cfi_table_find_rule(code->table, address, rule))
        *rule = unwind_rule_for_frame_pointer(&ARCH_X86_64, code->bytes,
                                              address % (code->bytes.size + 2), interrupted);
    return ++code->lookups < 64;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { STACK_BASE = 0x100 };
    static struct unwind_result result;
    struct pending_stack pending;
    pending_stack_decode((struct bytes){.data = data, .size = size}, &ARCH_X86_64, &pending);

    struct cursor cursor = cursor_make(data, size, false);
    uint8_t flags = cursor_u8(&cursor);
    uint16_t ip = cursor_u16(&cursor);
    struct cursor header = cursor_slice(&cursor, cursor_u8(&cursor));
    struct bytes rest = {.data = cursor.start + cursor.at, .size = cursor_left(&cursor)};
    struct cfi_table *table = cfi_table_create(&(struct cfi_source){
        .arch = &ARCH_X86_64,
        .frames = rest,
        .frames_address = 0x2000,
        .is_debug_frame = flags & 1,
        .header = {.data = header.start, .size = header.size},
        .header_address = 0x1f00,
    });

    struct code code = {table, rest};
    struct unwind_input input = {.regs.arch = &ARCH_X86_64,
                                 .regs.known = (1U << X86_64_REG_COUNT) - 1,
                                 .resumed = flags & 2,
                                 .stack = rest,
                                 .fp_chain = (const unaligned_u64 *)rest.data,
                                 .fp_chain_size = rest.size / sizeof(uint64_t),
                                 .lookup = find_rule,
                                 .context = &code};
    for (unsigned reg = 0; reg < X86_64_REG_COUNT; reg++)
        input.regs.values[reg] = STACK_BASE + (reg == X86_64_RSP ? 0 : flags & 0xf8);
    input.regs.values[X86_64_RIP] = ip;
    unwind_walk(&input, &result);
    if (result.stack.depth == 0 || result.stack.frames[0].address != ip)
        abort();
    cfi_table_destroy(table);
    return 0;
}
