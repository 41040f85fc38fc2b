/* What x86-64 stack frames look like, where no unwind data describes them. */
#pragma once

#include "arch/x86_64/registers.h"

/* rbx, rbp and r12 to r15. */
#define ARCH_CALLEE_SAVED 0xf048U

/* Where a signal frame keeps `reg`, from the sp at which the handler has just returned. */
uint64_t arch_signal_slot(unsigned reg);

/* Whether `code` starts with the trampoline that a signal handler returns to. */
bool arch_is_signal_return(struct bytes code);

/* Whether `offset` is in the few instructions from glibc's clone system call to its return, which
 * have no CFI because two threads run them. */
bool arch_is_clone_return(struct bytes code, size_t offset);

/* Whether a function starts by setting up a frame pointer. */
bool arch_sets_frame_pointer(struct bytes code);

/* Whether the result of the call that returns to `code` is at once the argument of another. */
bool arch_passes_result_on(struct bytes code);

/* An interrupted function whose frame pointer is not its own at this moment. */
struct arch_open_frame {
    uint32_t depth; /* from sp to the return address */
    bool fp_pushed; /* The caller's frame pointer lies just below the return address. */
};

/*
 * False if the frame pointer is, or may be, set up at `offset` in `code`. With `whole_function`,
 * `code` starts at the function's entry, which tells more.
 */
bool arch_find_open_frame(struct bytes code, size_t offset, bool whole_function,
                          struct arch_open_frame *frame);

/*
 * If a push, a `sub $N,%rsp` or an instruction that leaves the stack alone starts at `*at`, which
 * lies inside `code`, steps over it and adds it to `frame`.
 */
bool arch_step_prologue(struct bytes code, size_t *at, struct arch_open_frame *frame);
