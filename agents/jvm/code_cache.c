#include "code_cache.h"

#include <dlfcn.h>
#include <string.h>

enum { FREE_SEGMENT = 0xFF, MAX_FRAME_WORDS = 1 << 20 };

#define READ(type, base, offset) (*(type const *)((const uint8_t *)(base) + (offset)))

/* Finds entries in the tables, and remembers the first thing that was needed and not there. */
struct table_reader {
    void *library;
    const char *missing;
};

/* The tables describe their own layout through exported 64-bit variables. */
static uint64_t read_export(struct table_reader *reader, const char *name)
{
    const uint64_t *value = dlsym(reader->library, name);
    if (!value && !reader->missing)
        reader->missing = name;
    return value ? *value : 0;
}

static const uint8_t *find_field(struct table_reader *reader, const char *qualified_name)
{
    const uint8_t *entry = (const uint8_t *)(uintptr_t)read_export(reader, "gHotSpotVMStructs");
    uint64_t stride = read_export(reader, "gHotSpotVMStructEntryArrayStride");
    uint64_t type_at = read_export(reader, "gHotSpotVMStructEntryTypeNameOffset");
    uint64_t field_at = read_export(reader, "gHotSpotVMStructEntryFieldNameOffset");
    if (reader->missing || !entry || !stride)
        return NULL;
    for (const char *type; (type = READ(const char *, entry, type_at)); entry += stride) {
        size_t length = strlen(type);
        if (strncmp(qualified_name, type, length) == 0 && qualified_name[length] == ':' &&
            strcmp(qualified_name + length + 2, READ(const char *, entry, field_at)) == 0)
            return entry;
    }
    return NULL;
}

/* -1 also if the field's type is not `type`, which may be NULL for any. */
static long optional_offset(struct table_reader *reader, const char *name, const char *type)
{
    uint64_t type_at = read_export(reader, "gHotSpotVMStructEntryTypeStringOffset");
    uint64_t offset_at = read_export(reader, "gHotSpotVMStructEntryOffsetOffset");
    const uint8_t *entry = find_field(reader, name);
    const char *actual = entry ? READ(const char *, entry, type_at) : NULL;
    if (!entry || (type && (!actual || strcmp(actual, type) != 0)))
        return -1;
    return (long)READ(uint64_t, entry, offset_at);
}

static void require(struct table_reader *reader, bool present, const char *name)
{
    if (!present && !reader->missing)
        reader->missing = name;
}

static long required_offset(struct table_reader *reader, const char *name, const char *type)
{
    long offset = optional_offset(reader, name, type);
    require(reader, offset >= 0, name);
    return offset;
}

static const void *optional_static(struct table_reader *reader, const char *name)
{
    uint64_t address_at = read_export(reader, "gHotSpotVMStructEntryAddressOffset");
    const uint8_t *entry = find_field(reader, name);
    return entry ? READ(const void *, entry, address_at) : NULL;
}

static long required_size(struct table_reader *reader, const char *name)
{
    const uint8_t *entry = (const uint8_t *)(uintptr_t)read_export(reader, "gHotSpotVMTypes");
    uint64_t stride = read_export(reader, "gHotSpotVMTypeEntryArrayStride");
    uint64_t name_at = read_export(reader, "gHotSpotVMTypeEntryTypeNameOffset");
    uint64_t size_at = read_export(reader, "gHotSpotVMTypeEntrySizeOffset");
    if (!reader->missing && entry && stride) {
        for (const char *type; (type = READ(const char *, entry, name_at)); entry += stride) {
            if (strcmp(type, name) == 0)
                return (long)READ(uint64_t, entry, size_at);
        }
    }
    require(reader, false, name);
    return -1;
}

static void read_layout(struct table_reader *reader, struct code_cache *cache)
{
    cache->heaps_variable = optional_static(reader, "CodeCache::_heaps");
    cache->heap_variable = optional_static(reader, "CodeCache::_heap");
    require(reader, cache->heaps_variable || cache->heap_variable, "CodeCache::_heaps");
    cache->array_length = optional_offset(reader, "GenericGrowableArray::_len", "int");
    if (cache->array_length < 0)
        cache->array_length = required_offset(reader, "GrowableArrayBase::_len", "int");
    cache->array_data = required_offset(reader, "GrowableArray<int>::_data", NULL);
    cache->heap_memory = required_offset(reader, "CodeHeap::_memory", "VirtualSpace");
    cache->heap_segment_map = required_offset(reader, "CodeHeap::_segmap", "VirtualSpace");
    cache->heap_segment_shift = required_offset(reader, "CodeHeap::_log2_segment_size", "int");
    cache->space_low = required_offset(reader, "VirtualSpace::_low", "char*");
    cache->space_high = required_offset(reader, "VirtualSpace::_high", "char*");
    cache->block_size = required_size(reader, "HeapBlock");
    cache->blob_size = required_offset(reader, "CodeBlob::_size", "int");
    cache->blob_frame_size = required_offset(reader, "CodeBlob::_frame_size", "int");
    cache->osr_entry = required_offset(reader, "nmethod::_osr_entry_point", "address");

    cache->entry = optional_offset(reader, "nmethod::_entry_point", "address");
    if (cache->entry >= 0) {
        cache->verified_entry =
            required_offset(reader, "nmethod::_verified_entry_point", "address");
        return;
    }
    cache->code_offset = required_offset(reader, "CodeBlob::_code_offset", "int");
    cache->entry_offset = required_offset(reader, "nmethod::_entry_offset", "u2");
    cache->verified_entry_offset = required_offset(reader, "nmethod::_verified_entry_offset", "u2");
}

const char *code_cache_init(struct code_cache *cache, const void *inside_jvm)
{
    Dl_info info;
    struct table_reader reader = {0};
    if (dladdr(inside_jvm, &info))
        reader.library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!reader.library)
        return "libjvm.so";
    read_layout(&reader, cache);
    dlclose(reader.library);
    return reader.missing;
}

/* Each byte of the segment map says how many segments to go back, until 0 marks a block's start. */
static const uint8_t *find_in_heap(const struct code_cache *cache, const uint8_t *heap,
                                   const uint8_t *address)
{
    const uint8_t *low = READ(const uint8_t *, heap, cache->heap_memory + cache->space_low);
    const uint8_t *high = READ(const uint8_t *, heap, cache->heap_memory + cache->space_high);
    if (address < low || address >= high)
        return NULL;
    const uint8_t *map = READ(const uint8_t *, heap, cache->heap_segment_map + cache->space_low);
    int shift = READ(int, heap, cache->heap_segment_shift);
    size_t segment = (size_t)(address - low) >> shift;
    for (uint8_t step; (step = map[segment]); segment -= step) {
        if (step == FREE_SEGMENT || step > segment)
            return NULL;
    }
    const uint8_t *blob = low + (segment << shift) + cache->block_size;
    return blob < address && address - blob < READ(int, blob, cache->blob_size) ? blob : NULL;
}

static const uint8_t *find_blob(const struct code_cache *cache, const uint8_t *address)
{
    if (!cache->heaps_variable)
        return *cache->heap_variable ? find_in_heap(cache, *cache->heap_variable, address) : NULL;
    const uint8_t *heaps = *cache->heaps_variable;
    int count = heaps ? READ(int, heaps, cache->array_length) : 0;
    for (int i = 0; i < count; i++) {
        const uint8_t *heap = READ(const uint8_t *const *, heaps, cache->array_data)[i];
        const uint8_t *blob = find_in_heap(cache, heap, address);
        if (blob)
            return blob;
    }
    return NULL;
}

static void read_entries(const struct code_cache *cache, const uint8_t *method,
                         const uint8_t *entries[BLOB_ENTRY_COUNT])
{
    entries[0] = READ(const uint8_t *, method, cache->osr_entry);
    if (cache->entry >= 0) {
        entries[1] = READ(const uint8_t *, method, cache->verified_entry);
        entries[2] = READ(const uint8_t *, method, cache->entry);
    } else {
        const uint8_t *code = method + READ(int, method, cache->code_offset);
        entries[1] = code + READ(uint16_t, method, cache->verified_entry_offset);
        entries[2] = code + READ(uint16_t, method, cache->entry_offset);
    }
}

bool code_cache_find(const struct code_cache *cache, const uint8_t *address, bool is_method,
                     struct code_blob *blob)
{
    *blob = (struct code_blob){0};
    const uint8_t *found = find_blob(cache, address);
    if (!found)
        return false;
    int words = READ(int, found, cache->blob_frame_size);
    if (words > 0 && words < MAX_FRAME_WORDS)
        blob->frame_size = words * sizeof(void *);
    if (is_method)
        read_entries(cache, found, blob->entries);
    return true;
}
