#include "jit/image.h"

#include "runtime/registry.h"
#include "unwind/cfi/cfi.h"

#include <pthread.h>

/* What has been read of one function. */
struct loaded {
    struct jit_function function;
    struct cfi_table *cfi;
    struct jit_line_table lines;
    bool has_lines;
};

struct jit_image {
    struct image image;
    const struct jit_source_ops *ops;
    void *source; /* NULL once released */
    struct warnings *warnings;
    const struct range_history *map_layer;
    pthread_mutex_t lock; /* for the source and all below */
    struct map loaded;    /* by number */
    struct arena arena;
};

static struct jit_image *jit_image_of(struct image *image)
{
    return CONTAINER_OF(image, struct jit_image, image);
}

static struct jit_image *lock_image(struct image *image)
{
    pthread_mutex_lock(&jit_image_of(image)->lock);
    return jit_image_of(image);
}

static void unlock_image(struct jit_image **jit)
{
    pthread_mutex_unlock(&(*jit)->lock);
}

#define LOCKED CLEANUP(unlock_image)

static struct loaded *load_function(struct jit_image *jit, uint32_t number)
{
    struct loaded *loaded = map_get_pointer(&jit->loaded, number);
    if (loaded)
        return loaded;
    loaded = arena_calloc(&jit->arena, 1, sizeof *loaded);
    map_set_pointer(&jit->loaded, number, loaded);
    struct jit_function *function = &loaded->function;
    if (jit->source)
        jit->ops->read_function(jit->source, number, &jit->arena, function);
    if (function->raw_name)
        function->name = runtime_parse_name(function->raw_name, &jit->arena);
    /* Julia describes some functions before their code is in place. */
    if (jit_is_all_zero(function->code))
        function->code = (struct bytes){0};
    return loaded;
}

static void read_lines(struct jit_image *jit, uint32_t number, struct jit_line_table *table)
{
    if (jit->source && jit->ops->read_lines)
        jit->ops->read_lines(jit->source, number, table);
}

static uint32_t line_bias(const struct jit_image *jit)
{
    return jit->source && jit->ops->line_bias ? jit->ops->line_bias(jit->source) : 0;
}

static const struct jit_line_table *load_lines(struct jit_image *jit, uint32_t number)
{
    struct loaded *loaded = load_function(jit, number);
    if (!loaded->has_lines) {
        const struct jit_name *name = &loaded->function.name;
        read_lines(jit, number, &loaded->lines);
        if (!loaded->lines.rows.count && name->block_line)
            jit_line_table_add(&loaded->lines, 0, name->file, name->block_line);
        jit_line_table_finish(&loaded->lines, line_bias(jit), loaded->function.size);
        loaded->has_lines = true;
    }
    return &loaded->lines;
}

const struct jit_function *jit_image_function(struct image *image, uint32_t number)
{
    LOCKED struct jit_image *jit = lock_image(image);
    return &load_function(jit, number)->function;
}

const struct jit_line_table *jit_image_lines(struct image *image, uint32_t number)
{
    LOCKED struct jit_image *jit = lock_image(image);
    return load_lines(jit, number);
}

void jit_image_read_biased_lines(struct image *image, uint32_t number, struct jit_line_table *table)
{
    LOCKED struct jit_image *jit = lock_image(image);
    read_lines(jit, number, table);
    jit_line_table_finish(table, 0, UINT32_MAX);
}

uint32_t jit_image_line_bias(struct image *image)
{
    return line_bias(jit_image_of(image));
}

void jit_image_set_map_layer(struct image *image, const struct range_history *map_layer)
{
    jit_image_of(image)->map_layer = map_layer;
}

const char *jit_entry_name(const struct range_entry *entry)
{
    const char *name = jit_image_function(entry->owner, (uint32_t)entry->value)->name.function;
    return name ? name : "";
}

bool jit_layer_is_ambiguous(const struct range_history *entries, uint64_t address)
{
    const struct range_entry *first = jit_layer_next_entry(entries, address, NULL);
    unsigned count = 0;
    for (const struct range_entry *other = first;
         other && (other = jit_layer_next_entry(entries, address, other));)
        if (++count == JIT_MAX_ENTRIES_AT_ADDRESS ||
            !str_equal(jit_entry_name(first), jit_entry_name(other)))
            return true;
    return false;
}

static void find_symbols(struct image *image, const uint64_t *offsets, size_t count,
                         struct image_symbol *symbols)
{
    const struct jit_image *jit = jit_image_of(image);
    const struct jit_function *function = NULL;
    bool ambiguous = false;
    for (size_t i = 0; i < count; i++) {
        uint32_t number = jit_offset_function(offsets[i]);
        if (!function || number != jit_offset_function(offsets[i - 1]))
            function = jit_image_function(image, number);
        symbols[i] = (struct image_symbol){.raw_name = function->raw_name,
                                           .start = jit_offset(number, 0),
                                           .size = function->size,
                                           .name = function->name.function,
                                           .tier = function->name.tier,
                                           .file = function->name.file,
                                           .line = function->name.line};
        if (jit->map_layer && !ambiguous)
            ambiguous =
                jit_layer_is_ambiguous(jit->map_layer, function->address + (uint32_t)offsets[i]);
    }
    if (ambiguous)
        warnings_add(jit->warnings,
                     "%s gives several names to one address, and a perf map has no times: "
                     "the name shown is the last that had been seen, and may be wrong; a jitdump "
                     "would tell them apart",
                     image->path);
}

static void find_sources(struct image *image, const uint64_t *offsets, size_t count, unsigned jobs,
                         struct source_stack *stacks)
{
    LOCKED struct jit_image *jit = lock_image(image);
    for (size_t i = 0; i < count; i++)
        stacks[i] = jit_line_table_find(load_lines(jit, jit_offset_function(offsets[i])),
                                        (uint32_t)offsets[i], &jit->arena);
}

static const struct loaded *load_cfi(struct image *image, const struct arch *arch, uint32_t number)
{
    LOCKED struct jit_image *jit = lock_image(image);
    struct loaded *loaded = load_function(jit, number);
    const struct jit_function *function = &loaded->function;
    if (!loaded->cfi && function->frames.size)
        loaded->cfi = cfi_table_create(&(struct cfi_source){
            .arch = arch, .frames = function->frames, .frames_address = function->frames_address});
    return loaded;
}

static struct unwind_rule find_rule(struct image *image, const struct arch *arch, uint64_t offset,
                                    bool interrupted)
{
    const struct loaded *loaded = load_cfi(image, arch, jit_offset_function(offset));
    return jit_function_find_rule(&loaded->function, arch, loaded->cfi, (uint32_t)offset,
                                  interrupted);
}

static struct bytes find_code(struct image *image, uint64_t offset)
{
    struct bytes code = jit_image_function(image, jit_offset_function(offset))->code;
    uint32_t distance = (uint32_t)offset;
    return distance < code.size
               ? (struct bytes){.data = code.data + distance, .size = code.size - distance}
               : (struct bytes){0};
}

static uint64_t find_address(struct image *image, uint64_t offset)
{
    return jit_image_function(image, jit_offset_function(offset))->address + (uint32_t)offset;
}

static const char *explain_missing_names(struct image *image)
{
    return "its file was overwritten or damaged before they could be read";
}

void jit_image_drop_cache(struct image *image)
{
    struct jit_image *jit = jit_image_of(image);
    struct map_slot pair;
    for (size_t at = 0; map_next(&jit->loaded, &at, &pair);) {
        struct loaded *loaded = (struct loaded *)(uintptr_t)pair.value;
        cfi_table_destroy(loaded->cfi);
        jit_line_table_deinit(&loaded->lines);
    }
    map_deinit(&jit->loaded);
    arena_deinit(&jit->arena);
}

void jit_image_release(struct image *image)
{
    jit_image_drop_cache(image);
    struct jit_image *jit = jit_image_of(image);
    if (jit->source)
        jit->ops->destroy(jit->source);
    jit->source = NULL;
}

static void destroy(struct image *image)
{
    jit_image_release(image);
    pthread_mutex_destroy(&jit_image_of(image)->lock);
    free((char *)image->path);
    free(jit_image_of(image));
}

struct image *jit_image_create(const char *path, const struct jit_source_ops *ops, void *source,
                               struct warnings *warnings)
{
    static const struct image_ops image_ops = {.destroy = destroy,
                                               .find_symbols = find_symbols,
                                               .find_sources = find_sources,
                                               .find_rule = find_rule,
                                               .code = find_code,
                                               .address = find_address,
                                               .explain_missing_names = explain_missing_names};
    struct jit_image *jit = xmalloc(sizeof *jit);
    *jit = (struct jit_image){
        .image = {.ops = &image_ops, .kind = IMAGE_JIT, .path = xstrdup(path), .name = "[jit]"},
        .ops = ops,
        .source = source,
        .warnings = warnings};
    pthread_mutex_init(&jit->lock, NULL);
    return &jit->image;
}
