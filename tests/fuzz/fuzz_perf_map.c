/* A perf map, and through it the names of every runtime. */
#include "jit/perf_map.h"
#include "jit_queries.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct perf_map *map = perf_map_create(
        "perf-1.map", jit_input_from_bytes((struct bytes){.data = data, .size = size}), NULL);
    struct jit_index index = {0};
    perf_map_read(map, false, &index);
    perf_map_read(map, true, &index);
    perf_map_warn(map);
    query_index(&index);
    jit_index_deinit(&index);
    struct image *image = perf_map_image(map);
    image->ops->destroy(image);
    return 0;
}
