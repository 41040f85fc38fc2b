/* The machine code of regular expressions. */
#pragma once

#include "runtime/reader/frame_reader.h"
#include "runtime/v8/heap/code.h"

/*
 * Appends "RegExp:PATTERN" to `label`. The code does not know its pattern, but is called with the
 * expression among the arguments that lie on the stack above `frame`.
 */
bool v8_read_regexp_label(struct v8_heap *heap, const struct sampled_thread *thread, uint64_t frame,
                          const struct v8_code_object *code, struct out *label);
