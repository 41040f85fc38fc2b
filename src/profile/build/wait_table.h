/* The distinct kinds of wait that the workers have met: a state, and perhaps a waker. */
#pragma once

#include "profile/profile.h"

#include <pthread.h>

/* A zeroed one is ready. Any threads may add at once, so the ids depend on timing. */
struct wait_table {
    struct interner keys;
    pthread_mutex_t lock;
};

void wait_table_deinit(struct wait_table *table);

/*
 * `locations` are those of the waker's stack, innermost first. Without `has_waker`, the waker only
 * tells whether the thread was preempted.
 */
uint32_t wait_table_add(struct wait_table *table, const struct wait_details *details,
                        bool has_waker, const uint32_t *locations, size_t depth);

/* Adds a wait of another table, whose locations have the ids in `location_ids` here. */
uint32_t wait_table_copy(struct wait_table *table, const struct wait_table *from, uint32_t id,
                         const uint32_t *location_ids);

/* Fills in the profile's waits. `location_ids` maps the table's ids of locations to its own. */
void wait_table_make_waits(const struct wait_table *table, const uint32_t *location_ids,
                           struct profile *profile);
