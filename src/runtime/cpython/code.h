/*
 * Turns a frame's code object and position into a function and a line. Each code object is named
 * once. It may be freed and another made in its place, so every capture checks that it is the same.
 */
#pragma once

#include "runtime/cpython/objects.h"
#include "runtime/reader/interpreter.h"

/* What a frame holds. */
struct cpython_frame {
    uint64_t code;          /* 0 for a frame that runs none */
    uint64_t position;      /* an offset, or from 3.11 the address of an instruction */
    uint32_t bytecode_copy; /* Free-threaded builds keep one for each thread. The original is 0. */
    bool ends_group;        /* as in struct interpreted_frame */
    uint64_t stack_address;
    uint32_t order; /* its index before the frames of several interpreters were merged */
};

struct cpython_frames {
    VEC_MEMBERS(struct cpython_frame);
};

/* Memory that holds an object's length and contents, and its hash when the code was named. */
struct cpython_witness {
    uint64_t address, size, hash;
};

/* Zeroed, but for the members of `objects` and `functions`. */
struct cpython_code_cache {
    struct cpython_objects objects;
    struct function_table *functions;
    struct map codes;                    /* by address */
    size_t size;                         /* roughly, in bytes */
    uint64_t capture;                    /* counts the calls below */
    struct cpython_witness checked_file; /* in this capture; a caller is often in the same file */
};

void cpython_code_cache_deinit(struct cpython_code_cache *cache);

/* Appends the frames to the snapshot. False if one has something other than a code object. */
bool cpython_name_frames(struct cpython_code_cache *cache, const struct cpython_frames *frames,
                         struct out *snapshot);
