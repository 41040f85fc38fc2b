/* The payload of EMBEDDED_JIT. */
#include "jit/embed.h"
#include "jit_queries.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct image_store *images = image_store_create(&(struct image_store_options){0});
    struct jit_embedded embedded = {.images = images};
    AUTO_VEC struct jit_embedded_placements placements = {0};
    if (!jit_embedded_add(&embedded, (struct bytes){.data = data, .size = size}, &placements) &&
        placements.count)
        abort();
    struct jit_index index = {0};
    vec_for_each (entry, &placements)
        jit_index_place(&index, entry->layer, &entry->placement);
    query_index(&index);
    jit_index_deinit(&index);
    jit_embedded_deinit(&embedded);
    image_store_destroy(images);
    return 0;
}
