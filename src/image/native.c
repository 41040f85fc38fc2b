#include "image/native.h"

#include "image/find/pin.h"

void native_image_destroy(struct image *image)
{
    struct native_image *native = native_image(image);
    binary_destroy(native->binary);
    pinned_file_destroy(native->pinned);
    map_deinit(&native->embedded_starts);
    free(native->problem);
    free(native->explanation);
    free((void *)native->mapping.path);
    free((void *)image->path);
    free((void *)image->name);
    free(native);
}

bool native_image_find_embedded(const struct native_image *native, const uint64_t *offsets,
                                size_t count, struct image_symbol *symbols)
{
    if (!native->embedded->symbols.count)
        return false;
    struct symbol_match match;
    symbol_match_init(&match, offsets, count);
    vec_for_each (symbol, &native->embedded->symbols)
        symbol_match_offer(&match, symbol);
    symbol_match_finish(&match, symbols);
    return symbols_all_named(symbols, count);
}

const struct build_id *native_image_expected_id(const struct native_image *native)
{
    /* A table by path cannot tell two builds apart, so the recorder's own word comes first. */
    if (native->embedded->present && !native->mapping.build_id.size)
        return &native->embedded->fingerprint.build_id;
    return &native->image.build_id;
}
