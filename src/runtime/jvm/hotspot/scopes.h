/* The lines and inlined methods of compiled code, from the records that HotSpot keeps to deoptimize
 * it. */
#pragma once

#include "runtime/jvm/hotspot/code.h"
#include "runtime/jvm/hotspot/methods.h"

/*
 * Fills `lines` for a compiled method that was on a stack at `time`. Code whose records make no
 * sense gets no line. The strings belong to `methods`.
 */
void scopes_read_lines(const struct generated_code *code, const struct vm *vm,
                       struct method_cache *methods, struct unloading *unloading, uint64_t time,
                       struct jit_line_table *lines);
