#include "code_ranges.h"

#include <search.h>
#include <stdlib.h>

/* Ranges that overlap count as equal. */
static int compare_ranges(const void *first, const void *second)
{
    const struct compiled_range *a = first, *b = second;
    return (a->start >= b->start + b->size) - (b->start >= a->start + a->size);
}

void code_ranges_deinit(struct code_ranges *ranges)
{
    tdestroy(ranges->tree, free);
    ranges->tree = NULL;
}

struct compiled_range *code_ranges_find(const struct code_ranges *ranges,
                                        struct compiled_range range)
{
    struct compiled_range **node = tfind(&range, &ranges->tree, compare_ranges);
    return node ? *node : NULL;
}

void code_ranges_remove(struct code_ranges *ranges, struct compiled_range *found)
{
    tdelete(found, &ranges->tree, compare_ranges);
    free(found);
}

void code_ranges_add(struct code_ranges *ranges, struct compiled_range range)
{
    for (struct compiled_range *old; (old = code_ranges_find(ranges, range));)
        code_ranges_remove(ranges, old);
    struct compiled_range *copy = malloc(sizeof *copy);
    if (!copy)
        return;
    *copy = range;
    if (!tsearch(copy, &ranges->tree, compare_ranges))
        free(copy);
}
