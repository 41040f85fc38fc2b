/* Walks one copied stack. No I/O: registers, bytes and a rule look-up go in, addresses come out. */
#pragma once

#include "arch/x86_64/registers.h"
#include "unwind/rule.h"

enum { UNWIND_MAX_DEPTH = 4096 };

enum unwind_stop {
    UNWIND_REACHED_ROOT,
    UNWIND_STACK_ENDED, /* The copied bytes ran out. */
    UNWIND_NO_RULE,     /* The last frame is in code without a rule, perhaps not yet known. */
    UNWIND_BAD_FRAME,   /* The next step gave what cannot be a frame. */
    UNWIND_TOO_DEEP,
};

struct unwind_frame {
    uint64_t address; /* 0 for a caller that is known only to exist */
    bool interrupted; /* Otherwise it is a return address. */
};

/*
 * Gives the rule for the instruction at `address`; for a return address, the caller has subtracted
 * 1. False if there is no code there.
 */
typedef bool unwind_lookup(void *context, uint64_t address, bool interrupted,
                           struct unwind_rule *rule);

struct unwind_input {
    struct arch_regs regs;
    bool resumed;       /* The ip in `regs` is a return address. */
    struct bytes stack; /* starts at the sp in `regs` */
    /* The user part of the kernel's frame-pointer chain, ip first, or none. It continues the walk
     * past the copied bytes if the two provably join. */
    const unaligned_u64 *fp_chain;
    size_t fp_chain_size;
    unwind_lookup *lookup;
    void *context;
};

struct unwind_result {
    enum unwind_stop stop;
    struct arch_regs regs; /* of the last frame, from which UNWIND_NO_RULE can be resumed */
    size_t depth;
    struct unwind_frame frames[UNWIND_MAX_DEPTH]; /* innermost first, starting with the ip */
};

void unwind_walk(const struct unwind_input *input, struct unwind_result *result);
