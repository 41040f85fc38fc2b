/* A function's bytecode or machine code, with the source position of each part of it. */
#pragma once

#include "image/line_table.h"
#include "runtime/v8/builtins.h"
#include "runtime/v8/heap/source.h"

enum v8_tier {
    V8_NO_TIER,
    V8_INTERPRETED,
    V8_BASELINE,
    V8_MAGLEV,
    V8_OPTIMIZED,
    V8_LIFTOFF,
    V8_TURBOFAN
};

struct v8_position {
    uint32_t in_script; /* or V8_NO_POSITION */
    uint32_t inlining;  /* 0 in the compiled function itself, else 1 plus an index */
};

/* It holds up to the next row. */
struct v8_row {
    uint32_t offset;
    struct v8_position position;
};

struct v8_inlining {
    const struct v8_function *function; /* NULL if unknown */
    struct v8_position call;
};

struct v8_code {
    const struct v8_function *function; /* NULL unless it is JavaScript */
    char *label;                        /* the name of anything else */
    enum v8_tier tier;
    uint64_t address; /* 0 for bytecode */
    uint32_t size;
    struct out bytes; /* of machine code */
    VEC(struct v8_row) rows;
    VEC(struct v8_inlining) inlinings;

    /* Describing it sets these, and frees the bytes, rows and inlinings. */
    atomic_bool is_described;
    uint32_t number;             /* in the function table */
    struct jit_line_table lines; /* of bytecode */
};

enum { V8_MAX_CODE_SIZE = 8 << 20 };

/* Frees the parts that only describing needs. */
void v8_code_trim(struct v8_code *code);
void v8_code_destroy(struct v8_code *code);

/* A Code object, and where its instructions lie. */
struct v8_code_object {
    struct v8_object object;
    uint64_t start;
    uint32_t size;
    enum v8_tier tier;
    bool is_regexp;
};

/* Finds the code that holds `address`, by the header that precedes its instructions. */
bool v8_find_code_object(struct v8_heap *heap, uint64_t address, struct v8_code_object *code);

/* The SharedFunctionInfo that optimized code was made from, or 0. */
v8_value v8_find_optimized_function(struct v8_heap *heap, const struct v8_code_object *code);

/* The BytecodeArray that a function's data or baseline code leads to. */
bool v8_find_bytecode(struct v8_heap *heap, v8_value data, struct v8_object *bytecode);

/* These give NULL if the code itself cannot be read. Without its tables, it has no rows. */
struct v8_code *v8_code_from_bytecode(struct v8_heap *heap, const struct v8_object *bytecode,
                                      const struct v8_function *function);
struct v8_code *v8_code_from_memory(struct v8_heap *heap, uint64_t start, uint32_t size);
struct v8_code *v8_code_from_object(struct v8_heap *heap, struct v8_sources *sources,
                                    const struct v8_builtins *builtins,
                                    const struct v8_code_object *object,
                                    const struct v8_function *function);
