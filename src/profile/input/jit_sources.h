/* Finds a recording's JIT code, embedded or in dumps and maps on disk, for its address spaces. */
#pragma once

#include "process/timeline.h"

struct jit_sources;

/* `symfs` may be NULL. The images that it makes go to `images`. */
struct jit_sources *jit_sources_create(const struct perf_info *recording, struct timeline *timeline,
                                       struct image_store *images, const char *symfs,
                                       struct warnings *warnings);
void jit_sources_destroy(struct jit_sources *sources);

/* Call for each batch, after its sideband records have been applied to the timeline. */
void jit_sources_update(struct jit_sources *sources, const struct perf_batch *batch);

/* Warns that `samples` lie in the anonymous code of `space`, and which switch would name them. */
void jit_sources_explain(struct jit_sources *sources, const struct address_space *space,
                         uint64_t samples);
