/* Binary search. */
#pragma once

#include <stddef.h>

/*
 * Counts the indexes below `count` that meet `condition`, which must be true up to some index and
 * false from there on: `COUNT_LEADING(i, rows->count, rows->items[i].start <= address)`.
 */
#define COUNT_LEADING(index, count, condition)                                                     \
    ({                                                                                             \
        size_t low_ = 0;                                                                           \
        for (size_t high_ = (count); low_ < high_;) {                                              \
            size_t index = low_ + (high_ - low_) / 2; /* NOLINT(bugprone-macro-parentheses) */     \
            if (condition)                                                                         \
                low_ = (index) + 1;                                                                \
            else                                                                                   \
                high_ = (index);                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })
