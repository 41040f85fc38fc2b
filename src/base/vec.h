/* Growable typed arrays. A zeroed one is empty. The macros evaluate `vec` more than once. */
#pragma once

#include "base/util.h"

#define VEC_MEMBERS(type)                                                                          \
    type *items;                                                                                   \
    size_t count;                                                                                  \
    size_t capacity
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        VEC_MEMBERS(type);                                                                         \
    }

/* Frees the items at the end of the scope: `AUTO_VEC VEC(int) numbers = {0};` */
#define AUTO_VEC CLEANUP(free_indirect)

struct strings {
    VEC_MEMBERS(const char *);
};
struct u32s {
    VEC_MEMBERS(uint32_t);
};
struct u64s {
    VEC_MEMBERS(uint64_t);
};

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* Makes room for `extra` more items. */
#define vec_reserve(vec, extra)                                                                    \
    (UNLIKELY((vec)->capacity - (vec)->count < (size_t)(extra))                                    \
         ? (void)((vec)->items = vec_grow((vec)->items, &(vec)->capacity, (vec)->count + (extra),  \
                                          sizeof *(vec)->items))                                   \
         : (void)0)

#define vec_push(vec, ...)                                                                         \
    do {                                                                                           \
        __typeof__(*(vec)->items) pushed_ = (__VA_ARGS__);                                         \
        vec_reserve(vec, 1);                                                                       \
        (vec)->items[(vec)->count++] = pushed_;                                                    \
    } while (0)

/* Appends a zeroed item and gives its address. */
#define vec_add(vec)                                                                               \
    (vec_reserve(vec, 1), memset(&(vec)->items[(vec)->count], 0, sizeof *(vec)->items),            \
     &(vec)->items[(vec)->count++])

#define vec_extend(vec, source, source_count)                                                      \
    do {                                                                                           \
        size_t extra_ = (source_count);                                                            \
        vec_reserve(vec, extra_);                                                                  \
        if (extra_)                                                                                \
            memcpy((vec)->items + (vec)->count, source, extra_ * sizeof *(vec)->items);            \
        (vec)->count += extra_;                                                                    \
    } while (0)

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

#define vec_for_each(item, vec)                                                                    \
    for (__typeof__(&*(vec)->items) item = (vec)->items;                                           \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define vec_sort(vec, compare)                                                                     \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

#define vec_deinit(vec)                                                                            \
    (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* Hands the items of `from` to `to`, which must be empty. */
#define vec_move(to, from)                                                                         \
    ((to)->items = (from)->items, (to)->count = (from)->count, (to)->capacity = (from)->capacity,  \
     (from)->items = NULL, (from)->count = (from)->capacity = 0)

/* Compares two items of a `struct strings`, for vec_sort. */
int strings_compare(const void *a, const void *b);
int u64s_compare(const void *a, const void *b);
