#include "runtime/jvm/hotspot/code.h"

#include "base/search.h"
#include "runtime/jvm/names.h"

enum { WORD = 8, MAX_FRAME_WORDS = 1 << 20, MIN_SEGMENT_SHIFT = 4, MAX_SEGMENT_SHIFT = 12 };

static bool read_heap(const struct vm *vm, uint64_t address, struct code_heap *heap)
{
    uint64_t memory = address + vm_offset(vm, VM_HEAP_MEMORY);
    *heap = (struct code_heap){
        .range = {.start = vm_read(vm, memory, VM_SPACE_START),
                  .end = vm_read(vm, memory, VM_SPACE_END)},
        .segment_map = vm_read(vm, address + vm_offset(vm, VM_HEAP_SEGMENT_MAP), VM_SPACE_START),
        .segment_shift = vm_read(vm, address, VM_HEAP_SEGMENT_SHIFT)};
    return heap->range.start < heap->range.end && heap->range.end <= INT64_MAX &&
           heap->segment_shift >= MIN_SEGMENT_SHIFT && heap->segment_shift <= MAX_SEGMENT_SHIFT;
}

bool code_view_read_heaps(struct code_cache_view *view, const struct vm *vm)
{
    uint64_t heaps[MAX_CODE_HEAPS] = {vm_read_static(vm, VM_CODE_HEAP)};
    uint64_t list = vm_read_static(vm, VM_CODE_HEAPS);
    size_t count = list ? vm_read(vm, list, VM_LIST_LENGTH) : 1;
    if (count > MAX_CODE_HEAPS ||
        (list && !memory_read(vm->memory, vm_read(vm, list, VM_LIST_DATA), heaps, count * WORD)))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!read_heap(vm, heaps[i], &view->heaps[i]))
            return false;
    view->heap_count = count;
    return count;
}

void code_rules_deinit(struct code_rules *rules)
{
    if (!rules->is_borrowed) {
        cfi_table_destroy(rules->table);
        free(rules->frames);
    }
    *rules = (struct code_rules){0};
}

static void code_destroy(struct generated_code *code)
{
    code_rules_deinit(&code->rules);
    free((void *)code->header.data);
    free(code);
}

void code_view_deinit(struct code_cache_view *view)
{
    vec_for_each (code, &view->known)
        code_destroy(*code);
    vec_deinit(&view->known);
    stub_list_deinit(&view->stubs);
}

const struct code_heap *code_view_heap_at(const struct code_cache_view *view, uint64_t address)
{
    for (size_t i = 0; i < view->heap_count; i++)
        if (address_range_holds(view->heaps[i].range, address))
            return &view->heaps[i];
    return NULL;
}

/* Each byte of the segment map says how many segments to go back, until 0 marks a block's start. */
static uint64_t find_blob(const struct code_heap *heap, const struct vm *vm, uint64_t address)
{
    enum { FREE_SEGMENT = 0xFF, WINDOW = 1024 };
    uint8_t map[WINDOW];
    uint64_t last = (address - heap->range.start) >> heap->segment_shift;
    uint64_t first = last + 1; /* `map` starts with this segment */
    for (uint64_t segment = last; (last - segment) << heap->segment_shift <= MAX_CODE_SIZE;) {
        if (segment < first) {
            first = segment - MIN(segment, WINDOW - 1);
            if (!memory_read(vm->memory, heap->segment_map + first, map, segment - first + 1))
                return 0;
        }
        uint8_t step = map[segment - first];
        if (!step)
            return heap->range.start + (segment << heap->segment_shift) +
                   vm_offset(vm, VM_SIZEOF_BLOCK);
        if (step == FREE_SEGMENT || step > segment)
            return 0;
        segment -= step;
    }
    return 0;
}

/* The blob's header, in `buffer`. Empty if its block is free. */
static struct bytes read_header(const struct vm *vm, uint64_t blob, uint8_t buffer[MAX_BLOB_HEADER])
{
    size_t before = vm_offset(vm, VM_SIZEOF_BLOCK);
    struct bytes block = {.data = buffer,
                          .size =
                              memory_read_some(vm->memory, blob - before, buffer, MAX_BLOB_HEADER)};
    if (block.size < before || !vm_get(vm, block, VM_BLOCK_USED))
        return (struct bytes){0};
    return (struct bytes){.data = buffer + before, .size = block.size - before};
}

static struct blob_identity identify(const struct vm *vm, uint64_t blob, struct bytes header,
                                     enum code_kind kind)
{
    bool is_method = kind == KIND_METHOD;
    return (struct blob_identity){.address = blob,
                                  .size = vm_get(vm, header, VM_BLOB_SIZE),
                                  .name = vm_get(vm, header, VM_BLOB_NAME),
                                  .method = is_method ? vm_get(vm, header, VM_COMPILED_METHOD) : 0,
                                  .compile_id = is_method ? vm_get(vm, header, VM_COMPILE_ID) : 0};
}

bool generated_code_exists(const struct generated_code *code, const struct vm *vm)
{
    uint8_t buffer[MAX_BLOB_HEADER];
    uint64_t blob = code->identity.address;
    struct blob_identity now = identify(vm, blob, read_header(vm, blob, buffer), code->kind);
    return memcmp(&now, &code->identity, sizeof now) == 0;
}

static enum code_kind kind_of(const char *name)
{
    if (str_equal(name, "nmethod") || str_equal(name, "native nmethod"))
        return KIND_METHOD;
    if (str_equal(name, "Interpreter"))
        return KIND_INTERPRETER;
    if (str_equal(name, "vtable chunks"))
        return KIND_DISPATCH_STUBS;
    bool has_many = str_starts_with(name, "StubRoutines") || str_starts_with(name, "MethodHandles");
    return has_many ? KIND_UNLISTED_STUBS : KIND_STUB;
}

/* Narrows a blob of many stubs down to the one at `address`. */
static void choose_stub(struct code_cache_view *view, const struct vm *vm, uint64_t address,
                        struct generated_code *code)
{
    struct address_range range;
    if (stub_list_find(&view->stubs, vm, address, &range, &code->name))
        code->kind = KIND_STUB;
    code->range = (struct address_range){.start = MAX(range.start, code->range.start),
                                         .end = MIN(range.end, code->range.end)};
    code->frame_size = 0;
    code->is_permanent = code->kind == KIND_STUB;
}

static struct generated_code *read_code(struct code_cache_view *view, const struct vm *vm,
                                        const struct code_heap *heap, uint64_t address)
{
    uint8_t buffer[MAX_BLOB_HEADER];
    uint64_t start = monotonic_ns();
    uint64_t blob = find_blob(heap, vm, address);
    struct bytes header = blob ? read_header(vm, blob, buffer) : (struct bytes){0};
    uint64_t frame_words = vm_get(vm, header, VM_BLOB_FRAME_WORDS);
    struct generated_code code = {
        .range = {.start = vm_get_address(vm, header, VM_BLOB_CODE, blob),
                  .end = vm_get_address(vm, header, VM_BLOB_CODE_END, blob)},
        .frame_size = frame_words < MAX_FRAME_WORDS ? frame_words * WORD : 0,
        .function = NO_ID};
    uint64_t size = MIN(vm_get(vm, header, VM_BLOB_SIZE), MAX_CODE_SIZE);
    if (!address_range_holds(code.range, address) || code.range.start <= blob ||
        code.range.end - blob > size)
        return NULL;
    memory_read_some(vm->memory, vm_get(vm, header, VM_BLOB_NAME), code.name.text,
                     sizeof code.name.text - 1);
    if (!code.name.text[0] || jvm_is_scratch_space(code.name.text))
        return NULL;
    code.kind = kind_of(code.name.text);
    code.is_permanent = code.kind == KIND_INTERPRETER;
    code.identity = identify(vm, blob, header, code.kind);
    if (code.kind == KIND_UNLISTED_STUBS)
        choose_stub(view, vm, address, &code);
    code.header = (struct bytes){.data = memcpy(xmalloc(header.size), header.data, header.size),
                                 .size = header.size};
    code.sighting = sighting_since(start);
    return memcpy(xmalloc(sizeof code), &code, sizeof code);
}

/* The position of the first known code that ends after `address`. */
static size_t position_of(const struct code_cache_view *view, uint64_t address)
{
    return COUNT_LEADING(i, view->known.count, view->known.items[i]->range.end <= address);
}

/* Drops what overlaps `range`, and puts `code` there unless it is NULL. */
static void replace_range(struct code_cache_view *view, struct address_range range,
                          struct generated_code *code)
{
    vec_reserve(&view->known, 1);
    struct generated_code **items = view->known.items;
    size_t first = position_of(view, range.start), end = first, added = code != NULL;
    while (end < view->known.count && items[end]->range.start < range.end)
        code_destroy(items[end++]);
    memmove(items + first + added, items + end, (view->known.count - end) * sizeof(void *));
    view->known.count = view->known.count - (end - first) + added;
    if (code)
        items[first] = code;
}

static bool is_still_there(struct generated_code *code, const struct vm *vm,
                           struct unloading *unloading, uint64_t time)
{
    if (code->is_permanent || unloading_is_current(unloading, vm, &code->sighting, time))
        return true;
    uint64_t start = monotonic_ns();
    if (!generated_code_exists(code, vm))
        return vm->memory->failure && unloading_is_current(unloading, vm, &code->sighting, time);
    code->sighting.last = start;
    return true;
}

struct generated_code *code_view_find(struct code_cache_view *view, const struct vm *vm,
                                      struct unloading *unloading, uint64_t address, uint64_t time)
{
    const struct code_heap *heap = code_view_heap_at(view, address);
    if (!heap)
        return NULL;
    size_t position = position_of(view, address);
    struct generated_code *code = position < view->known.count ? view->known.items[position] : NULL;
    if (code && code->range.start <= address) {
        if (is_still_there(code, vm, unloading, time))
            return code;
        if (vm->memory->failure)
            return NULL;
        replace_range(view, code->range, NULL);
    }
    code = read_code(view, vm, heap, address);
    if (code)
        replace_range(view, code->range, code);
    return code;
}

bool generated_code_is_deopt_handler(const struct generated_code *code, const struct vm *vm,
                                     uint64_t address)
{
    uint64_t blob = code->identity.address;
    return code->kind == KIND_METHOD &&
           (address == vm_get_address(vm, code->header, VM_DEOPT_HANDLER, blob) ||
            address == vm_get_address(vm, code->header, VM_DEOPT_MH_HANDLER, blob));
}
