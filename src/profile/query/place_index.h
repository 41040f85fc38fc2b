/* For each place of a table, the entries that count for it. It speeds up a graph for each row. */
#pragma once

#include "profile/query/table.h"

struct place_index {
    size_t *starts;    /* into `entries`, by place, and one more for the end */
    uint32_t *entries; /* rising for each place */
};

void place_index_init(struct place_index *index, const struct table *table);
void place_index_deinit(struct place_index *index);
