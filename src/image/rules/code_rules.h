/*
 * Unwind rules for compiled code that has neither unwind data nor a frame pointer, found by
 * following what its instructions do to the stack. Both fail in a build without a disassembler.
 */
#pragma once

#include "image/elf/elf_file.h"
#include "unwind/rule.h"

/* How many instructions one search may look at. */
enum { CODE_RULE_MAX_STEPS = 4096 };

/* Follows the code to a return, which needs no symbol. `address` is as for image_find_rule. */
bool code_rule_from_return(const struct elf_file *elf, uint64_t address, bool interrupted,
                           struct unwind_rule *rule);

/* Follows a function from its `entry` to the instruction at `next`; it need never return. */
bool code_rule_from_entry(const struct elf_file *elf, uint64_t entry, uint64_t next,
                          struct unwind_rule *rule);
