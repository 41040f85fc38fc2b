#include "runtime/jvm/hotspot/scopes.h"

enum { WORD = 8, MAX_RECORD_BYTES = 16 << 20, MAX_METADATA = 1 << 16 };

struct scope_reader {
    const struct vm *vm;
    struct method_cache *methods;
    struct unloading *unloading;
    uint64_t time;
    uint64_t own_method;
    struct bytes pcs, scopes, metadata;
    struct map site_by_scope;
    struct interner distinct_sites; /* Their numbers are those in `lines`. */
    struct jit_line_table *lines;
};

/* One method of an inlined stack, and the place in its bytecode. */
struct scope {
    uint32_t offset, caller_offset; /* in the records; 0 stands for none */
    uint64_t method;
    uint32_t bytecode_index;
};

static bool decode_scope(const struct scope_reader *reader, uint32_t offset, struct scope *scope)
{
    struct cursor cursor = cursor_make(reader->scopes.data, reader->scopes.size, false);
    cursor_seek(&cursor, offset);
    *scope = (struct scope){.offset = offset, .caller_offset = vm_take_number(reader->vm, &cursor)};
    uint32_t method_index = vm_take_number(reader->vm, &cursor) - 1;
    /* It is stored plus one, since the method's entry has the index -1. */
    uint32_t index = vm_take_number(reader->vm, &cursor);
    scope->bytecode_index = index ? index - 1 : 0;
    if (cursor.failed || method_index >= reader->metadata.size / WORD)
        return false;
    memcpy(&scope->method, reader->metadata.data + (size_t)method_index * WORD, WORD);
    /* A caller's record is written before its callee's. */
    return scope->caller_offset ? scope->caller_offset < offset
                                : scope->method == reader->own_method;
}

static uint32_t add_site(struct scope_reader *reader, const struct scope *scope, uint32_t caller)
{
    struct java_method *method = method_cache_find(reader->methods, reader->vm, reader->unloading,
                                                   scope->method, reader->time);
    if (!method)
        return JIT_NO_SITE;
    /* Compiled code keeps the methods in it alive, so this only saves reading them again. */
    unloading_confirm(reader->unloading, reader->vm, &method->sighting, reader->time);
    struct jit_site site = {.frame = {.function = scope->caller_offset ? method->name : NULL,
                                      .file = method->file,
                                      .line = java_method_line(method, scope->bytecode_index)},
                            .caller = caller};
    uint64_t key[] = {(uintptr_t)site.frame.function, (uintptr_t)site.frame.file, site.frame.line,
                      caller};
    uint32_t number = interner_add(&reader->distinct_sites, key, sizeof key);
    if (number == reader->lines->sites.count)
        vec_push(&reader->lines->sites, site);
    return number;
}

static uint32_t find_site(struct scope_reader *reader, uint32_t offset)
{
    struct scope chain[JIT_MAX_INLINE_DEPTH];
    size_t depth = 0;
    const uint64_t *known = NULL;
    for (; offset && !(known = map_find(&reader->site_by_scope, offset)); depth++) {
        if (depth == ARRAY_SIZE(chain) || !decode_scope(reader, offset, &chain[depth]))
            return JIT_NO_SITE;
        offset = chain[depth].caller_offset;
    }
    uint32_t site = known ? (uint32_t)*known : JIT_NO_SITE;
    while (depth--) {
        if (site != JIT_NO_SITE || !chain[depth].caller_offset)
            site = add_site(reader, &chain[depth], site);
        *map_insert(&reader->site_by_scope, chain[depth].offset, NULL) = site;
    }
    return site;
}

/* Each record gives the offset at which its range of code ends. */
static void add_rows(struct scope_reader *reader, uint32_t code_size)
{
    size_t size = vm_offset(reader->vm, VM_SIZEOF_PC);
    uint32_t start = 0;
    for (size_t at = 0; at + size <= reader->pcs.size; at += size) {
        struct bytes record = {.data = reader->pcs.data + at, .size = size};
        uint64_t end = vm_get(reader->vm, record, VM_PC_OFFSET);
        uint32_t scope = vm_get(reader->vm, record, VM_PC_SCOPE);
        if (!scope || end <= start || end > code_size)
            continue;
        vec_push(&reader->lines->rows,
                 (struct jit_row){.offset = start, .site = find_site(reader, scope)});
        start = end;
    }
    vec_push(&reader->lines->rows, (struct jit_row){.offset = start, .site = JIT_NO_SITE});
    jit_line_table_finish(reader->lines, 0, code_size);
}

struct record_ranges {
    struct address_range pcs, scopes, metadata;
};

/* JDK 23 moved the records out of the blob, and JDK 25 also the pointers to metadata. */
static struct record_ranges locate_records(const struct generated_code *code, const struct vm *vm)
{
    struct bytes header = code->header;
    uint64_t blob = code->identity.address;
    bool is_outside = vm_has(vm, VM_IMMUTABLE_DATA);
    uint64_t base = is_outside ? vm_get(vm, header, VM_IMMUTABLE_DATA) : blob;
    uint64_t pcs = base + vm_get(vm, header, VM_PCS);
    uint64_t scopes = vm_get_address(vm, header, VM_SCOPES, base);
    if (!is_outside)
        return (struct record_ranges){
            .pcs = {.start = pcs, .end = blob + vm_get(vm, header, VM_DEPENDENCIES)},
            .scopes = {.start = scopes, .end = pcs},
            .metadata = {.start = blob + vm_get(vm, header, VM_METADATA), .end = scopes}};

    struct record_ranges ranges = {
        .pcs = {.start = pcs, .end = scopes},
        .scopes = {.start = scopes, .end = base + vm_get(vm, header, VM_IMMUTABLE_SIZE)},
        .metadata = {.start = code->range.end + vm_get(vm, header, VM_METADATA),
                     .end = blob + code->identity.size}};
    if (vm_has(vm, VM_BLOB_MUTABLE_DATA)) {
        uint64_t data = vm_get(vm, header, VM_BLOB_MUTABLE_DATA);
        ranges.metadata =
            (struct address_range){.start = data + vm_get(vm, header, VM_BLOB_RELOCATION_SIZE),
                                   .end = data + vm_get(vm, header, VM_BLOB_MUTABLE_SIZE)};
    }
    return ranges;
}

void scopes_read_lines(const struct generated_code *code, const struct vm *vm,
                       struct method_cache *methods, struct unloading *unloading, uint64_t time,
                       struct jit_line_table *lines)
{
    struct record_ranges ranges = locate_records(code, vm);
    AUTO_FREE uint8_t *pcs = NULL;
    AUTO_FREE uint8_t *scopes = NULL;
    AUTO_FREE uint8_t *metadata = NULL;
    struct scope_reader reader = {
        .vm = vm,
        .methods = methods,
        .unloading = unloading,
        .time = time,
        .own_method = code->identity.method,
        .pcs = vm_copy(vm, ranges.pcs, MAX_RECORD_BYTES, &pcs),
        .scopes = vm_copy(vm, ranges.scopes, MAX_RECORD_BYTES, &scopes),
        .metadata = vm_copy(vm, ranges.metadata, (size_t)MAX_METADATA * WORD, &metadata),
        .lines = lines};
    add_rows(&reader, code->range.end - code->range.start);
    map_deinit(&reader.site_by_scope);
    interner_deinit(&reader.distinct_sites);
}
