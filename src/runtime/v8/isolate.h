/*
 * What we have learnt of one thread's isolate, which is an instance of V8 with a heap of its own:
 * the code that samples have met, and where it was last seen.
 */
#pragma once

#include "runtime/v8/build.h"
#include "runtime/v8/heap/wasm.h"

/* One piece of code at one address. */
struct v8_placement {
    struct v8_code *code;
    uint64_t start; /* of the instructions, or the BytecodeArray */

    /* While the code stays there, so do these. */
    struct v8_identity identity; /* for JavaScript */
    v8_value function_data;
    uint64_t header_address, header[3]; /* for machine code */

    /* If another function was at this address before: when we saw that it was gone. Else 0. */
    uint64_t replaced_at;
    /* The times of the first and the last sample that proved the code to be there; or 0. */
    _Atomic uint64_t first_proof, last_proof;
};

struct v8_isolate {
    pthread_mutex_t lock; /* for all but `builtins_copy` */
    const struct v8_build *build;
    uint64_t bias;
    _Atomic uint64_t builtins_copy; /* or 0 */

    struct v8_heap heap;
    struct v8_sources sources;
    struct v8_wasm_names wasm_names;
    struct map bytecode;                     /* placements, by address */
    VEC(struct v8_placement *) machine_code; /* sorted, and without overlaps */
    struct map foreign_pages;                /* that hold code, but none of V8's */
    VEC(struct v8_code *) all_code;
    struct arena arena;
};

struct v8_isolate *v8_isolate_create(const struct v8_build *build, uint64_t bias);
void v8_isolate_destroy(struct v8_isolate *isolate);

/* The built-in at an address, and the start of its block. Takes no lock. */
const struct v8_builtin *v8_isolate_find_builtin(const struct v8_isolate *isolate, uint64_t address,
                                                 uint64_t *block);

/* The rest needs the lock. */

/* The machine code that was last seen at an address, or NULL. */
struct v8_placement *v8_isolate_find_known(const struct v8_isolate *isolate, uint64_t address);

/* Takes over `code`, and puts it in the place of whatever was known there. NULL if `code` is. */
struct v8_placement *v8_isolate_add(struct v8_isolate *isolate, struct v8_code *code,
                                    uint64_t start);
