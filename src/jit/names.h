/* Readable names from those that runtimes write, so that a function is one row in a report. */
#pragma once

#include "base/arena.h"

enum jit_producer {
    JIT_PRODUCER_UNKNOWN,
    JIT_PRODUCER_V8,
    JIT_PRODUCER_CPYTHON,
    JIT_PRODUCER_DOTNET,
    JIT_PRODUCER_ERLANG,
    JIT_PRODUCER_JULIA,
    JIT_PRODUCER_JVM,
    JIT_PRODUCER_RUBY,
    JIT_PRODUCER_PHP,
};

struct jit_name {
    enum jit_producer producer;
    const char *function; /* the same for all its tiers, blocks and runs */
    const char *tier;     /* or NULL */
    const char *file;     /* or NULL */
    uint32_t line;        /* of the definition, or 0 */
    uint32_t block_line;  /* of this piece of its code, or 0 */
};

/* A name of no known form stays as it is. The result points into `raw` and `arena`. */
struct jit_name jit_name_parse(const char *raw, struct arena *arena);

/* The script's path inside one of V8's names; empty for any other name. */
struct bytes jit_name_script(const char *raw);
