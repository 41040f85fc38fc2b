#include "jit/embed.h"

#include "base/cursor.h"

static void put_bytes(struct out *out, struct bytes bytes)
{
    out_uleb(out, bytes.size);
    out_bytes(out, bytes.data, bytes.size);
}

/* A function that could not be read has an empty body. */
static void put_function(struct out *body, struct image *image, uint32_t number)
{
    const struct jit_function *function = jit_image_function(image, number);
    if (!function->raw_name)
        return;
    out_cstring(body, function->raw_name);
    out_uleb(body, function->address);
    out_uleb(body, function->size);
    put_bytes(body, function->code);
    put_bytes(body, function->frames);
    out_uleb(body, function->frames_address);
    CLEANUP(jit_line_table_deinit) struct jit_line_table table = {0};
    jit_image_read_biased_lines(image, number, &table);
    jit_line_table_encode(&table, body);
}

void jit_embed(struct image *image, const struct u32s *functions,
               const struct jit_embedded_placements *placements, struct out *payload)
{
    out_uleb(payload, image->id);
    out_cstring(payload, image->path);
    out_uleb(payload, jit_image_line_bias(image));
    out_uleb(payload, functions->count);
    CLEANUP(out_deinit) struct out body = {0};
    vec_for_each (number, functions) {
        body.size = 0;
        put_function(&body, image, *number);
        out_uleb(payload, *number);
        put_bytes(payload, out_contents(&body));
    }
    out_uleb(payload, placements->count);
    vec_for_each (entry, placements) {
        out_uleb(payload, entry->pid);
        out_uleb(payload, entry->space_time);
        out_uleb(payload, entry->layer);
        out_uleb(payload, entry->order);
        out_uleb(payload, entry->placement.time);
        out_uleb(payload, entry->placement.address);
        out_uleb(payload, entry->placement.size);
        out_uleb(payload, (uint32_t)(entry->placement.function + 1));
    }
}

/* What a recording holds of one dump or map. */
struct source {
    struct image *image;
    uint32_t line_bias;
    struct map bodies; /* by function number: a `struct bytes` in `arena` */
    struct arena arena;
};

static struct bytes take_bytes(struct cursor *cursor)
{
    struct cursor slice = cursor_slice(cursor, cursor_uleb(cursor));
    return (struct bytes){.data = slice.start, .size = slice.size};
}

/* Gives a cursor on the lines, which has failed if the function is missing or damaged. */
static struct cursor take_function(const struct source *source, uint32_t number,
                                   struct jit_function *function)
{
    const struct bytes *body = map_get_pointer(&source->bodies, number);
    struct cursor cursor = cursor_make(body ? body->data : NULL, body ? body->size : 0, false);
    function->raw_name = cursor_string(&cursor);
    function->address = cursor_uleb(&cursor);
    function->size = cursor_uleb_u32(&cursor);
    function->code = take_bytes(&cursor);
    function->frames = take_bytes(&cursor);
    function->frames_address = cursor_uleb(&cursor);
    cursor.failed |= function->code.size && function->code.size != function->size;
    if (cursor.failed)
        *function = (struct jit_function){0};
    return cursor;
}

static void read_function(void *source, uint32_t number, struct arena *arena,
                          struct jit_function *function)
{
    take_function(source, number, function);
}

static void read_lines(void *source, uint32_t number, struct jit_line_table *table)
{
    struct jit_function function;
    struct cursor cursor = take_function(source, number, &function);
    jit_line_table_decode(&cursor, table);
}

static uint32_t line_bias(const void *source)
{
    return ((const struct source *)source)->line_bias;
}

static void destroy_source(void *pointer)
{
    struct source *source = pointer;
    map_deinit(&source->bodies);
    arena_deinit(&source->arena);
    free(source);
}

static struct source *get_source(struct jit_embedded *embedded, uint64_t number, const char *path)
{
    static const struct jit_source_ops ops = {.read_function = read_function,
                                              .read_lines = read_lines,
                                              .line_bias = line_bias,
                                              .destroy = destroy_source};
    struct source *source = map_get_pointer(&embedded->sources, number);
    if (!source) {
        source = xcalloc(1, sizeof *source);
        source->image = jit_image_create(path, &ops, source, embedded->warnings);
        image_store_adopt(embedded->images, source->image);
        map_set_pointer(&embedded->sources, number, source);
    }
    return source;
}

static void take_placement(struct cursor *cursor, struct image *image,
                           struct jit_embedded_placement *entry)
{
    entry->pid = cursor_uleb_u32(cursor);
    entry->space_time = cursor_uleb(cursor);
    uint64_t layer = cursor_uleb(cursor);
    cursor->failed |= layer >= JIT_LAYER_COUNT;
    entry->layer = cursor->failed ? JIT_TIMED : (enum jit_layer)layer;
    entry->order = cursor_uleb(cursor);
    entry->placement.image = image;
    entry->placement.time = cursor_uleb(cursor);
    entry->placement.address = cursor_uleb(cursor);
    entry->placement.size = cursor_uleb_u32(cursor);
    entry->placement.function = cursor_uleb_u32(cursor) - 1;
}

bool jit_embedded_add(struct jit_embedded *embedded, struct bytes payload,
                      struct jit_embedded_placements *placements)
{
    struct cursor cursor = cursor_make(payload.data, payload.size, false);
    uint64_t source_number = cursor_uleb(&cursor);
    const char *path = cursor_string(&cursor);
    uint32_t bias = cursor_uleb_u32(&cursor);
    if (cursor.failed)
        return false;
    struct source *source = get_source(embedded, source_number, path);
    source->line_bias = bias;
    for (uint32_t left = cursor_uleb_u32(&cursor); left && !cursor.failed; left--) {
        uint32_t number = cursor_uleb_u32(&cursor);
        struct bytes body = take_bytes(&cursor);
        body.data = arena_copy(&source->arena, body.data, body.size);
        if (!cursor.failed)
            map_set_pointer(&source->bodies, number,
                            arena_copy(&source->arena, &body, sizeof body));
    }
    size_t known = placements->count;
    for (uint32_t left = cursor_uleb_u32(&cursor); left && !cursor.failed; left--)
        take_placement(&cursor, source->image, vec_add(placements));
    if (cursor.failed)
        placements->count = known;
    return !cursor.failed;
}

void jit_embedded_deinit(struct jit_embedded *embedded)
{
    map_deinit(&embedded->sources);
}
