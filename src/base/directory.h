/* The names in a directory. */
#pragma once

#include "base/vec.h"

/* A list that owns its strings. */
struct names {
    VEC_MEMBERS(char *);
};

void names_deinit(struct names *names);

/*
 * Appends the names that do not start with a dot, and sorts the list. `base` and `path` are as for
 * openat.
 */
bool directory_list(int base, const char *path, struct names *names);
