/* How the timeline builds an address space. Others use process/timeline.h. */
#pragma once

#include "process/timeline.h"

void address_space_destroy(struct address_space *space);

/* Applies a PERF_SIDEBAND_MMAP. */
void address_space_map(struct address_space *space, const struct perf_sideband *sideband,
                       struct image_store *images);
