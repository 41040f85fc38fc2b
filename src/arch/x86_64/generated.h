/* What reading generated code needs to know about this CPU. */
#pragma once

#include "base/util.h"

/* The counter that a jitdump may use for its times; 0 on a CPU for which we know none. */
uint64_t arch_read_counter(void);

/* The frame of one of CPython's trampolines, at one instruction. */
struct arch_trampoline_frame {
    bool open;     /* There is a word below the return address. */
    bool saves_fp; /* That word is the caller's frame pointer. */
};

/* False unless a whole trampoline in `code` covers the byte at `offset`. */
bool arch_find_trampoline(struct bytes code, size_t offset, struct arch_trampoline_frame *frame);

/* The code of the trampoline with this size. For any other size, that of the newest one. */
struct bytes arch_trampoline_code(size_t size);
