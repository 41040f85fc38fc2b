/* Filters and the stack transform leave locations behind that are in no sample's stack. */
#pragma once

#include "profile/query/cost.h"

/* Says for each location whether it is in the stack of a sample of the metric. Free it. */
static inline bool *find_used_locations(const struct profile *profile,
                                        const struct cost_metric *metric)
{
    bool *is_used = xcalloc(profile->locations.count + 1, sizeof *is_used);
    vec_for_each (entry, &profile->entries) {
        const struct profile_stack *stack = &profile->stacks.items[entry->stack];
        if (cost_metric_includes(metric, entry))
            for (uint32_t i = 0; i < stack->depth; i++)
                is_used[stack->locations[i]] = true;
    }
    return is_used;
}
