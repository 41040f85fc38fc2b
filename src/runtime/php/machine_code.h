/* What the reader knows of the registers and the machine code of PHP and of its JIT. */
#pragma once

#include "unwind/rule.h"

/*
 * The instruction that the hybrid VM holds in a register, if another one holds `frame`; else 0.
 * Code outside the VM may use both for something else.
 */
uint64_t php_instruction_in_register(const struct arch_regs *regs, uint64_t frame);

/* By how many bytes the JIT's code has lowered sp for the call that returns to `code`. */
uint32_t php_code_stack_growth(struct bytes code);

/* An instruction of the JIT's code that may tell which of the VM's it belongs to. */
struct php_landmark {
    /* Either it branches to this address, or it loads this value. */
    bool is_branch;
    uint64_t value;
};

/*
 * Whether one starts at `offset` of the code at `address`. This needs no disassembler, but can also
 * match inside another instruction, so callers check the value.
 */
bool php_code_landmark_at(struct bytes code, uint64_t address, size_t offset,
                          struct php_landmark *landmark);

enum { PHP_EXIT_CODE_SIZE = 144 };

/* Whether `code` starts with a side exit of a trace, and which. */
bool php_code_is_exit(struct bytes code, uint32_t *number);

enum { PCRE_PROLOGUE_SIZE = 32 };

/* The rule for the body of the last compiled regular expression that starts in `code`. */
bool pcre_code_find_rule(struct bytes code, struct unwind_rule *rule);
