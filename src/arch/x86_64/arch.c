#include "arch/x86_64/frames.h"
#include "arch/x86_64/patterns.h"
#include "arch/x86_64/registers.h"

#include <elf.h>
#include <errno.h>

/* By perf's number: ax bx cx dx si di bp sp ip, flags and six segment registers, r8..r15. */
static const int8_t DWARF_NUMBERS[] = {0,  3,  2,  1,  4, 5, 6,  7,  16, -1, -1, -1,
                                       -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15};

/* `syscall` copies the ip to rcx, and the kernel keeps -ENOSYS in rax until it has a result. */
static bool is_in_system_call(const struct arch_regs *regs)
{
    return regs->values[X86_64_RAX] == (uint64_t)-ENOSYS &&
           regs->values[X86_64_RCX] == regs->values[X86_64_RIP];
}

static bool is_system_call(struct bytes code)
{
    return AT(code, 0, "\x0f\x05");
}

static bool find_without_fp(struct bytes code, size_t offset, bool whole_function,
                            struct arch_frame *frame)
{
    struct arch_open_frame pushed;
    if (!arch_find_open_frame(code, offset, whole_function, &pushed))
        return false;
    *frame = (struct arch_frame){
        .cfa_offset = (int32_t)pushed.depth + 8, .fp_saved = pushed.fp_pushed, .fp_offset = -16};
    return true;
}

const struct arch ARCH_X86_64 = {
    .name = "x86_64",
    .elf_machine = EM_X86_64,
    .regs =
        {
            .count = X86_64_REG_COUNT,
            .ip = X86_64_RIP,
            .sp = X86_64_RSP,
            .fp = X86_64_RBP,
            .link = ARCH_NO_REG,
            .return_column = X86_64_RIP,
            .result = X86_64_RAX,
            .callee_saved = 0xf048,  /* rbx, rbp and r12 to r15 */
            .sample_mask = 0xff01ff, /* all but the flags and the segment registers */
            .dwarf_numbers = DWARF_NUMBERS,
            .perf_count = ARRAY_SIZE(DWARF_NUMBERS),
        },
    .frames =
        {
            .at_entry = {.cfa_offset = 8, .return_saved = true, .return_offset = -8},
            .record = {.cfa_offset = 16,
                       .fp_saved = true,
                       .fp_offset = -16,
                       .return_saved = true,
                       .return_offset = -8},
            .signal_slot = arch_signal_slot,
            .is_signal_return = arch_is_signal_return,
            .is_clone_return = arch_is_clone_return,
            .sets_frame_pointer = arch_sets_frame_pointer,
            .passes_result_on = arch_passes_result_on,
            .find_without_fp = find_without_fp,
        },
    .system_calls = {.instruction_size = 2,
                     .is_running = is_in_system_call,
                     .is_instruction = is_system_call},
};
