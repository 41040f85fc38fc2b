/* Unwinding through .NET's generated code. See `struct runtime`. */
#pragma once

#include "runtime/runtime.h"

void dotnet_correct_rule(const struct generated_frame *frame, struct unwind_rule *rule);
