/* x86-64 registers as unwinding sees them. */
#pragma once

#include "base/util.h"

/* DWARF numbers: rax rdx rcx rbx rsi rdi rbp rsp r8..r15, and the return address. */
enum {
    ARCH_REG_RESULT = 0,
    ARCH_REG_FP = 6,
    ARCH_REG_SP = 7,
    ARCH_REG_IP = 16,
    ARCH_REG_COUNT = 17
};

/* For attr.sample_regs_user: the general registers and ip, without flags and segments. */
#define ARCH_SAMPLE_REGS UINT64_C(0xff01ff)

struct arch_regs {
    uint64_t values[ARCH_REG_COUNT];
    uint32_t known; /* a bit for each register */
};

/* From a sample's registers, one for each bit of `mask`. False without ip and sp. */
bool arch_regs_from_sample(struct arch_regs *regs, uint64_t mask, const unaligned_u64 *values);
