/* Unwinding through the trampolines that CPython 3.12 and later can make. See `struct runtime`. */
#pragma once

#include "runtime/runtime.h"

void cpython_correct_trampoline_rule(const struct generated_frame *frame, struct unwind_rule *rule);
bool cpython_find_live_trampoline_rule(uint32_t pid, uint64_t address, bool interrupted,
                                       struct unwind_rule *rule);
