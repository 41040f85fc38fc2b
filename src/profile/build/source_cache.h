/*
 * Remembers the lines and inlined frames of locations. An image keeps every answer that it gives
 * for as long as it lives, so without this a live view would grow with each refresh.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "image/image.h"

struct cached_sources {
    struct map by_offset; /* an index into `stacks` */
    VEC(struct source_stack) stacks;
};

/* For the images of one recording. A zeroed cache is empty. */
struct source_cache {
    VEC(struct cached_sources) images; /* indexed by image id */
};

void source_cache_deinit(struct source_cache *cache);

/* Makes room for the images whose ids are below `image_count`. */
void source_cache_reserve(struct source_cache *cache, size_t image_count);

/* As image_find_sources. Several threads may call it at once, each for another image. */
void source_cache_find(struct source_cache *cache, struct image *image, const uint64_t *offsets,
                       size_t count, unsigned jobs, struct source_stack *stacks);
