/* The list of runtimes, and finding the one that a file or a name belongs to. */
#pragma once

#include "runtime/runtime.h"

/* Ends with NULL. */
extern const struct runtime *const RUNTIMES[];

#define runtime_for_each(runtime)                                                                  \
    for (const struct runtime *const *runtime##_at = RUNTIMES, *runtime;                           \
         (runtime = *runtime##_at); runtime##_at++)

/* The runtime that a process runs if it maps this file, or NULL. */
const struct runtime *runtime_from_path(const char *mapped_path);

/* The `advice` of `runtime`, or a general one if that is NULL. */
const char *runtime_advice(const struct runtime *runtime);

/* A name of no known form stays as it is. The result points into `raw` and `arena`. */
struct jit_name runtime_parse_name(const char *raw, struct arena *arena);

/* The path of a script inside a raw name; empty if the name holds none. */
struct bytes runtime_find_script(const char *raw);

/* The size of a function, which a dump reports as `size` and with this code. */
uint64_t runtime_function_size(const char *raw_name, struct bytes code, uint64_t size);

/* Whether the stacks of some runtime begin at a function of this name. */
bool runtime_is_root_function(const char *name);
