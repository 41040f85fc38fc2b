/* What the dynamic relocations of x86-64 put into a word. */
#pragma once

#include <elf.h>

enum { ARCH_ELF_MACHINE = EM_X86_64 };

enum link_kind {
    LINK_FOREIGN,       /* something in another image, or not known before the program runs */
    LINK_ADDRESS,       /* an address */
    LINK_THREAD_OFFSET, /* where a thread-local variable is, from the thread pointer */
    LINK_THREAD_MODULE, /* the first half of the argument of __tls_get_addr */
};

static inline enum link_kind link_kind_of(uint32_t relocation_type)
{
    switch (relocation_type) {
    case R_X86_64_64:
    case R_X86_64_GLOB_DAT:
    case R_X86_64_JUMP_SLOT:
    case R_X86_64_RELATIVE:
        return LINK_ADDRESS;
    case R_X86_64_TPOFF64:
        return LINK_THREAD_OFFSET;
    case R_X86_64_DTPMOD64:
        return LINK_THREAD_MODULE;
    default:
        return LINK_FOREIGN;
    }
}
