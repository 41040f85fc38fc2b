/* A jitdump: its framing, lines, names and unwind data. */
#include "jit/dump/dump.h"
#include "jit_queries.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jit_dump *dump = jit_dump_create(
        "jit-1.dump", jit_input_from_bytes((struct bytes){.data = data, .size = size}), NULL);
    struct jit_index index = {0};
    enum jit_layer layer = size % 4 == 3 ? JIT_UNCLOCKED : JIT_TIMED;
    for (struct jit_placement placement; jit_dump_next(dump, true, &placement);) {
        if (layer == JIT_UNCLOCKED)
            placement.time = 0;
        jit_index_place(&index, layer, &placement);
    }
    jit_dump_warn(dump);
    query_index(&index);
    jit_index_deinit(&index);
    struct image *image = jit_dump_image(dump);
    image->ops->destroy(image);
    return 0;
}
