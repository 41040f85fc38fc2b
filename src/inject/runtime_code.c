#include "inject/runtime_code.h"

#include "jit/image.h"
#include "runtime/reader/function_image.h"
#include "runtime/reader/function_table.h"

/* Linux gives a process addresses this high only if it asks for them. */
#define INVENTED_START (UINT64_C(1) << 52)

/* A line has two bytes, so that it also holds the byte before a return address. */
enum { LINE_SIZE = 2, MAX_LINES = 2048, INVENTED_SIZE = LINE_SIZE * MAX_LINES };

struct runtime_code {
    struct image *functions; /* the recording's, or NULL */
    struct image *image;
    struct map line_lists; /* by function: a `struct u32s` of the lines that have an address */
    struct map offsets;    /* of those lines, by the address of their FRAME_RUNTIME */
};

static bool decode(const struct runtime_code *code, uint32_t number,
                   struct runtime_function *function, struct jit_line_table *lines)
{
    return code->functions && runtime_function_decode(
                                  function_image_encoded(code->functions, number), function, lines);
}

static uint64_t invented_address(uint32_t number)
{
    return INVENTED_START + (uint64_t)number * 2 * INVENTED_SIZE;
}

static void read_function(void *source, uint32_t number, struct arena *arena,
                          struct jit_function *function)
{
    struct runtime_function read;
    if (!decode(source, number, &read, NULL))
        return;
    *function = (struct jit_function){
        .raw_name = read.file ? arena_printf(arena, "%s %s:%u", read.name, read.file, read.line)
                              : read.name,
        .address = read.size ? read.address : invented_address(number),
        .size = read.size ?: INVENTED_SIZE,
        .code = read.code};
}

static void read_lines(void *source, uint32_t number, struct jit_line_table *table)
{
    const struct runtime_code *code = source;
    const struct u32s *lines = map_get_pointer(&code->line_lists, number);
    struct runtime_function read;
    if (!decode(code, number, &read, lines ? NULL : table) || !lines || !read.file)
        return;
    for (uint32_t i = 0; i < lines->count; i++)
        jit_line_table_add(table, i * LINE_SIZE, read.file, lines->items[i]);
}

static void destroy_source(void *source)
{
    struct runtime_code *code = source;
    struct map_slot pair;
    for (size_t at = 0; map_next(&code->line_lists, &at, &pair);) {
        AUTO_FREE struct u32s *lines = (struct u32s *)(uintptr_t)pair.value;
        vec_deinit(lines);
    }
    map_deinit(&code->line_lists);
    map_deinit(&code->offsets);
    free(code);
}

struct runtime_code *runtime_code_create(const struct recording *recording)
{
    static const struct jit_source_ops ops = {
        .read_function = read_function, .read_lines = read_lines, .destroy = destroy_source};
    struct runtime_code *code = xcalloc(1, sizeof *code);
    code->functions = recording->runtime_functions;
    code->image = jit_image_create(recording->info->path, &ops, code, recording->warnings);
    code->image->id = UINT32_MAX; /* It is in no store. */
    return code;
}

void runtime_code_destroy(struct runtime_code *code)
{
    if (code)
        code->image->ops->destroy(code->image);
}

/* The first place stands for an unknown line, and for any that find no room. */
static uint32_t offset_of_line(struct runtime_code *code, uint32_t number, uint32_t line)
{
    struct u32s *lines = map_get_pointer(&code->line_lists, number);
    if (!lines) {
        lines = xcalloc(1, sizeof *lines);
        map_set_pointer(&code->line_lists, number, lines);
        vec_push(lines, 0);
    }
    bool is_new;
    uint64_t *offset = map_insert(&code->offsets, jit_offset(number, line), &is_new);
    if (is_new && line && lines->count < MAX_LINES) {
        *offset = lines->count * LINE_SIZE;
        vec_push(lines, line);
    }
    return (uint32_t)*offset;
}

struct placed_frame runtime_code_place(struct runtime_code *code, const struct mixed_match *stack,
                                       const struct mixed_node *node)
{
    bool is_first = node == stack->leaf;
    if (node->kind != FRAME_RUNTIME)
        return (struct placed_frame){.address = node->address,
                                     .interrupted = is_first || node->kind == FRAME_INTERRUPTED};
    uint32_t number = jit_offset_function(node->address), offset = (uint32_t)node->address;
    const struct jit_function *function = jit_image_function(code->image, number);
    if (function->address == invented_address(number))
        offset = offset_of_line(code, number, offset);
    return (struct placed_frame){
        .address = function->address + offset + !is_first,
        .interrupted = is_first,
        .place = {.image = code->image, .offset = jit_offset(number, offset)}};
}
