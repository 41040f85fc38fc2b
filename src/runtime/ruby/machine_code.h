/*
 * Patterns in the machine code of Ruby and of YJIT. They are matched as bytes, which needs no
 * disassembler but can also match inside another instruction, so callers check what is found.
 */
#pragma once

#include "base/vec.h"
#include "unwind/rule.h"

/* These add the targets of jumps, and the addresses of loaded globals, in `code` at `address`. */
void ruby_code_find_jumps(struct bytes code, uint64_t address, struct u64s *targets);
void ruby_code_find_loads(struct bytes code, uint64_t address, struct u64s *variables);

/* Whether `code` is where YJIT returns to C. If so, tells whether its frames have a frame pointer.
 */
bool yjit_code_is_return(struct bytes code, bool *has_frame_pointer);

/* The rule for the instruction that runs next, at `offset`. */
struct unwind_rule yjit_code_rule(struct bytes code, size_t offset, bool has_frame_pointer);

/* An instruction that ties a place in YJIT's code to one in the bytecode. */
struct yjit_landmark {
    /* Either it saves this pc, which is that of the next bytecode instruction, before a call, */
    uint64_t saved_pc;
    /* or it is a guard that may jump to a side exit, this far from the start of the code. */
    int64_t exit;
};

enum { YJIT_MAX_LANDMARKS = 6 };

/*
 * The landmarks in the straight run of code around `offset`. Those after it come first, unless
 * `offset` is a return address, and on each side the nearer ones. Gives their number.
 */
size_t yjit_code_find_landmarks(struct bytes code, size_t offset, bool interrupted,
                                struct yjit_landmark landmarks[YJIT_MAX_LANDMARKS]);

/* The pc at which the side exit that starts `code` resumes the interpreter; 0 if it is none. */
uint64_t yjit_code_exit_pc(struct bytes code);
