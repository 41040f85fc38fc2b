/* How to get from one frame to its caller's, reduced to a few bytes. */
#pragma once

#include "base/util.h"

enum unwind_kind {
    UNWIND_NONE,   /* Nothing is known: the stack is cut here. */
    UNWIND_ROOT,   /* There is no caller: the stack is whole. */
    UNWIND_SP,     /* CFA = sp + cfa_offset, with the return address at CFA - 8 */
    UNWIND_FP,     /* CFA = fp + cfa_offset, likewise */
    UNWIND_CHAIN,  /* No unwind data, but a frame pointer is expected; each step is checked. */
    UNWIND_LEAF,   /* Likewise, but the code shows no frame yet: as UNWIND_SP if that finds code. */
    UNWIND_SIGNAL, /* The kernel's signal frame: the caller was interrupted. */
    UNWIND_CLONE,  /* Just after the clone system call: the root in the new thread, else UNWIND_SP.
                    */
    UNWIND_SWITCH, /* It moved to another stack, and fp still points into the old one. */
    UNWIND_CFI,    /* Anything else: the whole row at `address` in `table`. */
};

struct cfi_table;

struct unwind_rule {
    uint8_t kind;
    bool fp_saved; /* The caller's fp is at CFA + fp_offset; otherwise fp is unchanged. */
    bool links_fp; /* With UNWIND_SP or UNWIND_SWITCH: fp points at a frame record of its own. */
    int32_t cfa_offset;
    int32_t fp_offset;
    /* Where the rule came from, if from CFI; the slow path evaluates that row in full. */
    const struct cfi_table *table;
    uint64_t address;
};

/*
 * The rule for `offset` in a function that has no unwind data and keeps a frame pointer. In an
 * interrupted frame it looks at the code, which may be empty, for a prologue or an epilogue.
 */
struct unwind_rule unwind_rule_for_frame_pointer(struct bytes code, size_t offset,
                                                 bool interrupted);

/* As above, where `code` holds the instruction but the function's start is unknown. */
struct unwind_rule unwind_rule_for_unknown_function(struct bytes code, size_t offset,
                                                    bool interrupted);
