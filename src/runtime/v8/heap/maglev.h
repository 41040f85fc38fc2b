/*
 * Before Node.js 25, Maglev keeps no source positions. But for each call it notes the frames that
 * the interpreter would need to take over, and those give the call's line and inlined callers.
 */
#pragma once

#include "runtime/v8/heap/code.h"

/* Gives rows and inlinings to Maglev's code that has none, in the V8 of Node.js 24. */
void v8_add_maglev_calls(struct v8_heap *heap, struct v8_sources *sources,
                         const struct v8_code_object *object, struct v8_code *code);
