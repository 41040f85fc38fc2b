/* Sorting by a 64-bit key, several times faster than qsort on large arrays. */
#pragma once

#include "base/util.h"

struct keyed {
    uint64_t key;
    uint64_t value;
};

/* A stable, ascending sort. For a compound key, sort by its least significant part first. */
void sort_keyed(struct keyed *items, size_t count);
