/* Readable names from those that runtimes write, so that a function is one row in a report. */
#pragma once

#include "base/arena.h"

struct runtime;

struct jit_name {
    const struct runtime *runtime; /* whose form the name has, or NULL */
    const char *function;          /* the same for all its tiers, blocks and runs */
    const char *tier;              /* or NULL */
    const char *file;              /* or NULL */
    uint32_t line;                 /* of the definition, or 0 */
    uint32_t block_line;           /* of this piece of its code, or 0 */
};

/* The rest serves the runtimes' parsers of names. */

#define DIGITS "0123456789"

char *name_copy(struct arena *arena, const char *start, const char *end);

/* What follows the first of the NULL-ended `prefixes` that `text` starts with, or NULL. */
const char *name_after_prefix(const char *text, const char *const *prefixes);

/* If the text from `start` to `*end` ends with `separator` and a number, cuts those off. */
bool name_cut_number(const char *start, const char **end, char separator, uint32_t *number);
