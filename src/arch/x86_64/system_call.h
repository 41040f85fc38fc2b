/* How to tell that a thread is inside a system call. */
#pragma once

#include "arch/x86_64/registers.h"

#include <errno.h>

enum { ARCH_SYSTEM_CALL_SIZE = 2 };

/* `syscall` copies the ip to rcx, and the kernel keeps -ENOSYS in rax until it has a result. */
static inline bool arch_regs_in_system_call(const struct arch_regs *regs)
{
    enum { RAX = 0, RCX = 2 };
    return regs->values[RAX] == (uint64_t)-ENOSYS && regs->values[RCX] == regs->values[ARCH_REG_IP];
}

static inline bool arch_is_system_call(struct bytes code)
{
    return code.size >= ARCH_SYSTEM_CALL_SIZE && code.data[0] == 0x0f && code.data[1] == 0x05;
}
