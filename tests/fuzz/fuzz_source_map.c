/* The input is a source map, and also the URL of one. */
#include "runtime/v8/source_map/source_map.h"
#include "runtime/v8/source_map/url.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void search(struct bytes json, const char *path)
{
    struct source_map *map = source_map_parse(json, path);
    if (!map)
        return;
    const char *only_file = source_map_only_file(map);
    for (uint32_t line = 0; line < 8; line++) {
        for (uint32_t column = 0; column < 64; column += 1 + column / 4) {
            struct original_place place;
            if (source_map_find(map, line, column, &place) &&
                (!place.file || (place.name && !*place.name) || place.line > INT32_MAX ||
                 (only_file && !str_equal(place.file, only_file))))
                abort();
        }
    }
    source_map_destroy(map);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    search((struct bytes){.data = data, .size = size}, "/app/out/main.js.map");

    CLEANUP(out_deinit) struct out url = {0}, contents = {0};
    out_bytes(&url, data, size);
    if (url_decode_data(out_string(&url), &contents))
        search((struct bytes){.data = (uint8_t *)contents.data, .size = contents.size}, NULL);
    free(url_resolve("/app/main.js", out_string(&url)));
    free(url_resolve(out_string(&url), "../main.ts"));
    return 0;
}
