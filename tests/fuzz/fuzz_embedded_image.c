/* The payload that keeps an image's names in a recording. */
#include "image/embed.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void query(struct image_store *store, const char *path, uint64_t time)
{
    static const uint64_t offsets[] = {0, 0x10, 0x20, 0x800, 0x1000, UINT64_MAX};
    struct perf_sideband mapping = {
        .kind = PERF_SIDEBAND_MMAP,
        .cpumode = PERF_RECORD_MISC_USER,
        .time = time,
        .mmap = {.start = UINT64_C(1) << 40, .size = 0x2000, .path = path, .executable = true},
    };
    struct image *image = image_store_for_mapping(store, &mapping);
    struct image_symbol symbols[ARRAY_SIZE(offsets)];
    image_find_symbols(image, offsets, ARRAY_SIZE(offsets), symbols);
    image_find_rule(image, arch_by_name("x86_64"), 0x800, true);
    image_explain_missing_names(image);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct perf_info recording = {0};
    struct image_store *store =
        image_store_create(&(struct image_store_options){.recording = &recording});
    image_store_add_embedded(store, (struct bytes){.data = data, .size = size});
    query(store, "/gone", 1);
    query(store, "[vdso]", 2);
    image_store_add_embedded(store, (struct bytes){.data = data, .size = size});
    query(store, "/gone", 100);
    image_store_destroy(store);
    return 0;
}
