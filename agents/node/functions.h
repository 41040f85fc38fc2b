/*
 * The names and files of the JavaScript functions that V8 has announced. Optimized code refers to
 * the functions inlined into it only by heap objects, whose names are looked up here.
 */
#pragma once

#include "v8_heap.h"

struct function {
    const void *isolate;
    uint64_t id;
    uint32_t line; /* of its definition */
    const char *file;
    char name[];
};

/* A zeroed table is empty. One thread at a time. */
struct functions {
    void *tree;
    size_t count;
};

/* `label` is V8's name for the code, such as "JS:*add /app/sum.js:3:14". */
void functions_add(struct functions *functions, const struct heap_layout *layout,
                   const void *isolate, v8_value shared_info, const char *label);

/* NULL if it was never announced, or has no file. Valid until the next add. */
const struct function *functions_find(const struct functions *functions,
                                      const struct heap_layout *layout, const void *isolate,
                                      v8_value shared_info);

/* Whether the label is that of TurboFan's or Maglev's code. */
bool label_is_optimized(const char *label);
