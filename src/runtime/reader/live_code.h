/* Unwind rules for generated code that has no unwind data, found by following its instructions. */
#pragma once

#include "os/memory.h"
#include "unwind/rule.h"

/*
 * The rule at `offset` of a copy of this CPU's code, if a path leads from there to a return. That
 * is the instruction that runs next. Always false in a build without a disassembler.
 */
bool live_code_follow(struct bytes code, size_t offset, bool interrupted, struct unwind_rule *rule);

/* Remembers rules, since the way to a return can be long. A zeroed one is empty. */
struct live_code_rules {
    struct live_code_rule *slots;
};

void live_code_rules_deinit(struct live_code_rules *rules);

/* `address` is as for `find_rule` in struct frame_reader. */
bool live_code_find_rule(struct live_code_rules *rules, struct process_memory *memory, uint32_t pid,
                         uint64_t address, bool interrupted, struct unwind_rule *rule);
