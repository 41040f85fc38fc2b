/*
 * Unwind rules for code without usable unwind data, such as hand-written assembly, found by
 * following what its instructions do to the stack.
 */
#pragma once

#include "image/elf/elf_file.h"
#include "unwind/rule.h"

/* How many instructions one search may look at. */
enum { CODE_RULE_MAX_STEPS = 16384 };

/* The place in a function for which a rule is wanted. */
struct code_position {
    const struct elf_file *elf;
    uint64_t next;       /* the instruction that runs next: the sampled one, or a return address */
    bool interrupted;    /* Otherwise the function is in a call. */
    uint64_t entry, end; /* of the function; 0 where unknown */
};

/* Whether the functions below can be used. They need a disassembler for the file's CPU. */
bool code_rules_available(const struct elf_file *elf);

/* Follows the code from the position to a return, which needs no symbol. */
bool code_rule_from_return(const struct code_position *position, struct unwind_rule *rule);

/* Follows the function from its entry to the position. It need never return. */
bool code_rule_from_entry(const struct code_position *position, struct unwind_rule *rule);

/*
 * For a function with a frame pointer: a rule that counts from sp, if the frame's size is fixed.
 * The position may also lie in a case of a switch, to which no path from the entry can be followed.
 */
bool code_rule_without_fp(const struct code_position *position, struct unwind_rule *rule);

/* Whether the function has set up a frame pointer on the way from its entry to the position. */
bool code_has_frame_record(const struct code_position *position);

/* Whether the few instructions from the position on can only end the thread or the program. */
bool code_is_dead_end(const struct code_position *position);

/* Moves `*address` to the following instruction, if the rule for the one holds for the other. */
bool code_rule_extend(const struct elf_file *elf, const struct unwind_rule *rule,
                      uint64_t *address);
