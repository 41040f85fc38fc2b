/* Unwinding through Erlang's generated code. See `struct runtime`. */
#pragma once

#include "runtime/runtime.h"

void erlang_correct_rule(const struct generated_frame *frame, struct unwind_rule *rule);
