#include "arch/x86_64/registers.h"

/* By perf's number: ax bx cx dx si di bp sp ip, flags and six segment registers, r8..r15. */
static const int8_t DWARF_NUMBERS[] = {0,  3,  2,  1,  4, 5, 6,  7,  16, -1, -1, -1,
                                       -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15};

bool arch_regs_from_sample(struct arch_regs *regs, uint64_t mask, const unaligned_u64 *values)
{
    *regs = (struct arch_regs){0};
    for (unsigned bit = 0; bit < ARRAY_SIZE(DWARF_NUMBERS); bit++) {
        if (!(mask >> bit & 1))
            continue;
        uint64_t value = *values++;
        if (DWARF_NUMBERS[bit] >= 0) {
            regs->values[DWARF_NUMBERS[bit]] = value;
            regs->known |= 1U << DWARF_NUMBERS[bit];
        }
    }
    return (regs->known >> ARCH_REG_IP & 1) && (regs->known >> ARCH_REG_SP & 1);
}
