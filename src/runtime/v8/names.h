/* The names that V8 writes into jitdumps and perf maps. See `struct runtime`. */
#pragma once

#include "runtime/jit_name.h"

bool v8_parse_name(const char *raw, struct arena *arena, struct jit_name *name);
struct bytes v8_find_script(const char *raw);

/* The name that we give a function without one. What is unknown is NULL or 0. */
const char *v8_name_anonymous(const char *file, uint32_t line, uint32_t column, bool is_script,
                              struct arena *arena);
