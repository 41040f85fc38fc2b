/* The names in a directory. */
#pragma once

#include "base/vec.h"

/* Strings that the list owns. */
struct names {
    VEC_MEMBERS(char *);
};

void names_deinit(struct names *names);

/* Appends, then sorts, the names that do not start with a dot. `path` is taken as by openat. */
bool directory_list(int base, const char *path, struct names *names);
