#include "profile/build/source_cache.h"

void source_cache_deinit(struct source_cache *cache)
{
    vec_for_each (cached, &cache->images) {
        map_deinit(&cached->by_offset);
        vec_deinit(&cached->stacks);
    }
    vec_deinit(&cache->images);
}

void source_cache_reserve(struct source_cache *cache, size_t image_count)
{
    while (cache->images.count < image_count)
        vec_push(&cache->images, (struct cached_sources){0});
}

void source_cache_find(struct source_cache *cache, struct image *image, const uint64_t *offsets,
                       size_t count, unsigned jobs, struct source_stack *stacks)
{
    struct cached_sources *cached = &cache->images.items[image->id];
    AUTO_VEC struct u64s missing = {0};
    for (size_t i = 0; i < count; i++)
        if (!map_find(&cached->by_offset, offsets[i]))
            vec_push(&missing, offsets[i]);

    /* An empty answer is not kept, since the stream may yet bring the lines of that code. */
    if (missing.count)
        image_find_sources(image, missing.items, missing.count, jobs, stacks);
    for (size_t i = 0; i < missing.count; i++) {
        if (!stacks[i].count)
            continue;
        *map_insert(&cached->by_offset, missing.items[i], NULL) = cached->stacks.count;
        vec_push(&cached->stacks, stacks[i]);
    }

    for (size_t i = 0; i < count; i++) {
        const uint64_t *index = map_find(&cached->by_offset, offsets[i]);
        stacks[i] = index ? cached->stacks.items[*index] : (struct source_stack){0};
    }
}
