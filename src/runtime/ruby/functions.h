/*
 * Names the code that frames run, once for each distinct function.
 *
 * Ruby frees methods and iseqs, moves them, and soon reuses their addresses. So each function keeps
 * evidence: a few pieces of memory that are the same only for as long as it is the same function.
 */
#pragma once

#include "base/map.h"
#include "runtime/ruby/iseq.h"

enum ruby_tier { TIER_INTERPRETED, TIER_YJIT, TIER_ZJIT, TIER_COUNT };

/* What a frame says of its function. */
struct ruby_function_key {
    uint64_t iseq;       /* 0 for a C method */
    uint64_t definition; /* of the method that it is or lies in; else 0 */
    uint64_t owner;      /* the class of that method */
};

enum { MAX_EVIDENCE = 4 };

struct ruby_function {
    struct ruby_function_key key;
    uint32_t numbers[TIER_COUNT]; /* in the function table; or NO_FUNCTION */
    struct ruby_iseq iseq;
    uint64_t c_function; /* the native code of a C method */
    bool is_method;      /* It is the whole of its method, and no block in it. */

    struct memory_range evidence[MAX_EVIDENCE]; /* without buffers */
    size_t evidence_count;
    struct out expected; /* the bytes of all the evidence */
    uint64_t checked_in; /* the number of the last sample in which it was checked */
};

struct ruby_functions {
    struct map by_key;
    size_t bytes; /* roughly, of all that it holds */
    uint64_t sample;
    /* These are reused from one sample to the next. */
    VEC(struct ruby_function *) pending;
    VEC(struct memory_range) ranges;
    struct out found;
};

void ruby_functions_deinit(struct ruby_functions *functions);

/*
 * For each sample: `begin`, then `expect` for every key, then `verify`, which reads the evidence of
 * all of them at once and forgets those that have changed. After that, `get` can be trusted.
 */
void ruby_functions_begin(struct ruby_functions *functions);
void ruby_functions_expect(struct ruby_functions *functions, const struct ruby_function_key *key);
void ruby_functions_verify(struct ruby_functions *functions, struct process_memory *memory);

/* NULL if the key leads to no function. The result is valid until the next call. */
const struct ruby_function *ruby_functions_get(struct ruby_functions *functions,
                                               struct ruby_heap *heap,
                                               const struct ruby_function_key *key);
