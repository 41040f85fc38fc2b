/*
 * No constants describe these objects, and their members move from version to version. So each
 * member is found by its shape, and every answer is checked against the pointers that lead back.
 */
#include "runtime/v8/heap/wasm.h"

#include "runtime/reader/frame_reader.h"

enum { MANAGER_WORDS = 24, MODULE_WORDS = 80, MAX_TREE_DEPTH = 64, MAX_NEW_CODE = 65536 };
enum { MAX_SECTIONS = 256, MAX_NAME_SECTION = 32 << 20, FUNCTION_NAMES = 1 };

/* A node of libstdc++'s std::map. The map itself holds one without a key, and then its size. */
struct tree_node {
    uint64_t color, parent, left, right;
    uint64_t key, values[2];
};
enum { TREE_WORDS = 5 };

static bool is_pointer(uint64_t word)
{
    return v8_is_object(word + 1);
}

/* Whether `words`, which were read at `address`, are a std::map. */
static bool is_tree(struct v8_heap *heap, uint64_t address, const uint64_t *words)
{
    if (!words[1])
        return words[2] == address && words[3] == address;
    return is_pointer(words[1]) && is_pointer(words[2]) && is_pointer(words[3]) &&
           words[4] <= UINT32_MAX && memory_read_u64(heap->memory, words[1] + 8) == address;
}

/* The node with the greatest key that is at most `key`. */
static bool search_tree(struct v8_heap *heap, uint64_t root, uint64_t key, struct tree_node *found)
{
    bool has_found = false;
    struct tree_node node;
    for (int depth = 0; root && depth < MAX_TREE_DEPTH; depth++) {
        if (!memory_read(heap->memory, root, &node, sizeof node))
            return false;
        if (node.key <= key)
            *found = node;
        has_found |= node.key <= key;
        root = node.key <= key ? node.right : node.left;
    }
    return has_found;
}

/* The code manager maps the start of each range of code to its end and its module. */
static bool find_module(struct v8_heap *heap, uint64_t state, uint64_t address,
                        struct v8_wasm_code *code)
{
    uint64_t manager = memory_read_u64(heap->memory, state), words[MANAGER_WORDS];
    if (!manager || !memory_read(heap->memory, manager, words, sizeof words))
        return false;
    for (size_t i = 0; i + TREE_WORDS <= MANAGER_WORDS; i++) {
        struct tree_node node = {0};
        if (!is_tree(heap, manager + i * 8, &words[i]))
            continue;
        bool found = search_tree(heap, words[i + 1], address, &node) && address < node.values[0];
        *code = (struct v8_wasm_code){.module = node.values[1], .region = node.key};
        return found;
    }
    return false;
}

/* A WasmCode starts with its module and its instructions. */
static bool read_code(struct v8_heap *heap, uint64_t record, uint64_t address,
                      struct v8_wasm_code *code)
{
    const struct v8_layout *layout = heap->layout;
    struct v8_object fields = {0};
    size_t size = (size_t)MAX(layout->wasm_flags, layout->wasm_index) + 4;
    if (!memory_read(heap->memory, record, fields.words, size) || fields.words[0] != code->module)
        return false;
    uint32_t tier = v8_field_u32(&fields, layout->wasm_flags) >> layout->wasm_tier_shift & 3;
    code->record = record;
    code->start = fields.words[1];
    code->size = v8_field_u32(&fields, layout->wasm_size);
    code->index = (int32_t)v8_field_u32(&fields, layout->wasm_index);
    code->tier = tier == 1 ? V8_LIFTOFF : tier == 2 ? V8_TURBOFAN : V8_NO_TIER;
    return address - code->start < code->size;
}

/* Code waits in a vector, in no order, until V8 itself first looks up an address. */
static bool search_vector(struct v8_heap *heap, uint64_t begin, uint64_t end, uint64_t address,
                          struct v8_wasm_code *code)
{
    size_t count = (end - begin) / 8;
    if (!count || count > MAX_NEW_CODE)
        return false;
    AUTO_FREE uint64_t *records = xcalloc(count, 2 * sizeof *records);
    AUTO_FREE struct memory_range *ranges = xcalloc(count, sizeof *ranges);
    uint64_t *starts = records + count;
    if (!memory_read(heap->memory, begin, records, count * sizeof *records))
        return false;
    for (size_t i = 0; i < count; i++)
        ranges[i] =
            (struct memory_range){.address = records[i] + 8, .buffer = &starts[i], .size = 8};
    if (!memory_read_ranges(heap->memory, ranges, count))
        return false;
    size_t nearest = 0;
    for (size_t i = 1; i < count; i++)
        if (address - starts[i] < address - starts[nearest])
            nearest = i;
    return read_code(heap, records[nearest], address, code);
}

bool v8_find_wasm_code(struct v8_heap *heap, uint64_t state, uint64_t address,
                       struct v8_wasm_code *code)
{
    uint64_t words[MODULE_WORDS] = {0};
    if (!find_module(heap, state, address, code) ||
        !memory_read_some(heap->memory, code->module, words, sizeof words))
        return false;
    /* The module's map of its code is followed by that vector. */
    struct tree_node node = {0};
    for (size_t i = 0; i + TREE_WORDS + 2 <= MODULE_WORDS; i++)
        if (is_tree(heap, code->module + i * 8, &words[i]) &&
            ((search_tree(heap, words[i + 1], address, &node) &&
              read_code(heap, node.values[0], address, code)) ||
             search_vector(heap, words[i + TREE_WORDS], words[i + TREE_WORDS + 1], address, code)))
            return true;
    return false;
}

/* The module points to the address and size of the bytes that it was compiled from. */
static struct address_range find_module_bytes(struct v8_heap *heap, uint64_t module)
{
    uint64_t words[MODULE_WORDS] = {0}, vector[2];
    memory_read_some(heap->memory, module, words, sizeof words);
    for (size_t i = 0; i < MODULE_WORDS; i++)
        if (is_pointer(words[i]) && memory_read(heap->memory, words[i], vector, sizeof vector) &&
            is_pointer(vector[0]) && vector[1] <= UINT32_MAX &&
            memory_read_u64(heap->memory, vector[0]) == 0x16d736100) /* "\0asm", version 1 */
            return (struct address_range){.start = vector[0], .end = vector[0] + vector[1]};
    return (struct address_range){0};
}

/* A section has a kind and a size. One of kind 0 goes on with its name. */
static bool read_name_section(struct v8_heap *heap, struct address_range bytes, struct out *section)
{
    uint64_t at = bytes.start + 8;
    for (int i = 0; i < MAX_SECTIONS && at < bytes.end; i++) {
        uint8_t head[16];
        size_t available = MIN(sizeof head, bytes.end - at);
        if (!memory_read(heap->memory, at, head, available))
            return false;
        struct cursor cursor = cursor_make(head, available, false);
        uint8_t kind = cursor_u8(&cursor);
        uint32_t size = cursor_uleb_u32(&cursor);
        at += cursor.at;
        const uint8_t *name = cursor_take(&cursor, 5);
        if (kind == 0 && name && size >= 5 && memcmp(name, "\4name", 5) == 0) {
            if (size > MAX_NAME_SECTION ||
                !memory_read(heap->memory, at + 5, out_reserve(section, size), size - 5))
                return false;
            section->size = size - 5;
            break;
        }
        at += size;
    }
    return true;
}

static void index_names(struct v8_wasm_names *names)
{
    struct cursor cursor = cursor_make(names->section.data, names->section.size, false);
    while (cursor_left(&cursor) && cursor_u8(&cursor) != FUNCTION_NAMES)
        cursor_take(&cursor, cursor_uleb(&cursor));
    cursor_uleb(&cursor);
    for (uint32_t left = cursor_uleb_u32(&cursor); left && cursor_left(&cursor); left--) {
        uint32_t index = cursor_uleb_u32(&cursor);
        *map_insert(&names->offsets, index, NULL) = cursor.at;
        cursor_take(&cursor, cursor_uleb(&cursor));
    }
}

void v8_wasm_names_deinit(struct v8_wasm_names *names)
{
    out_deinit(&names->section);
    map_deinit(&names->offsets);
    *names = (struct v8_wasm_names){0};
}

bool v8_read_wasm_label(struct v8_heap *heap, const struct v8_wasm_code *code,
                        struct v8_wasm_names *names, struct out *label)
{
    if (code->index < 0) {
        out_str(label, "(WebAssembly stub)");
        return true;
    }
    /* Modules reuse one another's records, but each has its code at a random address. */
    uint64_t module = hash_mix(code->module, code->region);
    if (names->module != module) {
        v8_wasm_names_deinit(names);
        struct address_range bytes = find_module_bytes(heap, code->module);
        if (!bytes.start || !read_name_section(heap, bytes, &names->section))
            return false;
        index_names(names);
        names->module = module;
    }
    const uint64_t *offset = map_find(&names->offsets, (uint64_t)code->index);
    struct cursor cursor = cursor_make(names->section.data, names->section.size, false);
    cursor_seek(&cursor, offset ? *offset : UINT64_MAX);
    uint32_t size = cursor_uleb_u32(&cursor);
    const uint8_t *name = cursor_take(&cursor, size);
    if (name && size)
        out_bytes(label, name, MIN(size, (uint32_t)FUNCTION_MAX_NAME));
    else
        out_printf(label, "wasm-function[%d]", code->index);
    return true;
}
