/* What the fuzz targets for JIT code share: asking an index and its images everything. */
#pragma once

#include "jit/index.h"

static inline void query_address(const struct jit_index *index, uint64_t address, uint64_t time)
{
    struct jit_hit hit;
    struct time_span span = TIME_SPAN_ALL;
    if (!jit_index_find(index, address, time, &hit, &span))
        return;
    struct image_symbol symbol;
    struct source_stack stack;
    image_find_symbols(hit.image, &hit.offset, 1, &symbol);
    image_find_sources(hit.image, &hit.offset, 1, 1, &stack);
    image_find_rule(hit.image, arch_by_name("x86_64"), hit.offset, true);
    image_find_rule(hit.image, arch_by_name("x86_64"), hit.offset, false);
    struct bytes code = image_code(hit.image, hit.offset);
    volatile uint64_t sink = hash_bytes(code.data, code.size);
    for (uint32_t i = 0; i < stack.count; i++) {
        const struct source_frame *frame = &stack.frames[i];
        if (!frame->function != (i + 1 == stack.count))
            abort();
        sink += (frame->file ? strlen(frame->file) : 0) + (frame->function ? *frame->function : 0);
    }
    if ((symbol.raw_name && !*symbol.name) || time < span.from || time > span.last)
        abort();
    (void)sink;
}

static inline void query_index(const struct jit_index *index)
{
    enum { MAX_ENTRIES = 64 };
    for (size_t layer = 0; layer < JIT_LAYER_COUNT; layer++) {
        const struct range_history *history = &index->layers[layer];
        for (size_t i = 0; i < MIN(history->entries.count, (size_t)MAX_ENTRIES); i++) {
            const struct range_entry *entry = &history->entries.items[i];
            query_address(index, entry->start, entry->time);
            query_address(index, entry->start + entry->size / 2, entry->time);
            query_address(index, entry->start + entry->size - 1, 0);
        }
    }
}
