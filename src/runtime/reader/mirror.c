#include "runtime/reader/mirror.h"

enum { PAGE = 4096, MAX_PAGES = 8192, MAX_FORECAST_PAGES = 256 };

/*
 * A page stays in the forecast while it has credit. A capture that does not use it takes one away.
 * Using it again earns about what the saved system call would have cost, counted in pages.
 */
enum { FIRST_CREDIT = 2, CREDIT_FOR_REUSE = 5, MAX_CREDIT = 32 };

struct forecast_page {
    uint64_t address;
    struct page_span span;
    uint8_t credit;
};

struct mirror_page {
    uint64_t address;
    size_t offset; /* of the loaded span in `bytes` */
    struct page_span loaded, wanted, used, forecast;
    uint8_t credit;
    bool is_unreadable;
};

void mirror_deinit(struct mirror *mirror)
{
    vec_deinit(&mirror->pages);
    map_deinit(&mirror->page_indexes);
    vec_deinit(&mirror->pending);
    vec_deinit(&mirror->ranges);
    out_deinit(&mirror->bytes);
    out_deinit(&mirror->joined);
}

void mirror_forecast_deinit(struct mirror_forecast *forecast)
{
    vec_deinit(&forecast->pages);
}

void mirror_begin(struct mirror *mirror, struct process_memory *memory)
{
    vec_for_each (page, &mirror->pages)
        map_remove(&mirror->page_indexes, page->address);
    mirror->memory = memory;
    mirror->pages.count = mirror->pending.count = mirror->bytes.size = 0;
}

static struct page_span span_join(struct page_span a, struct page_span b)
{
    if (!a.end || !b.end)
        return a.end ? a : b;
    return (struct page_span){.start = MIN(a.start, b.start), .end = MAX(a.end, b.end)};
}

static bool span_covers(struct page_span outer, struct page_span inner)
{
    return outer.start <= inner.start && inner.end <= outer.end;
}

static size_t span_size(struct page_span span)
{
    return (size_t)(span.end - span.start);
}

/* The part of a range that lies in its first page. */
static struct page_span first_span(uint64_t address, size_t size)
{
    size_t start = address % PAGE;
    return (struct page_span){.start = (uint16_t)start,
                              .end = (uint16_t)(start + MIN(size, PAGE - start))};
}

/* Valid until the next call. NULL if the mirror is full. */
static struct mirror_page *page_at(struct mirror *mirror, uint64_t address)
{
    address -= address % PAGE;
    uint16_t *recent = &mirror->recent[address / PAGE % ARRAY_SIZE(mirror->recent)];
    if (*recent < mirror->pages.count && mirror->pages.items[*recent].address == address)
        return &mirror->pages.items[*recent];
    if (mirror->pages.count == MAX_PAGES)
        return NULL;
    bool added;
    uint64_t *index = map_insert(&mirror->page_indexes, address, &added);
    if (added) {
        *index = mirror->pages.count;
        vec_push(&mirror->pages, (struct mirror_page){.address = address});
    }
    *recent = (uint16_t)*index;
    return &mirror->pages.items[*index];
}

static void want_span(struct mirror *mirror, struct mirror_page *page, struct page_span span)
{
    if (page->is_unreadable || span_covers(page->loaded, span))
        return;
    if (!page->wanted.end)
        vec_push(&mirror->pending, (uint32_t)(page - mirror->pages.items));
    page->wanted = span_join(span_join(page->wanted, page->loaded), span);
}

void mirror_want(struct mirror *mirror, uint64_t address, size_t size)
{
    for (struct mirror_page *page; size && (page = page_at(mirror, address));) {
        struct page_span span = first_span(address, size);
        want_span(mirror, page, span);
        address += span_size(span);
        size -= span_size(span);
    }
}

void mirror_want_forecast(struct mirror *mirror, const struct mirror_forecast *forecast)
{
    vec_for_each (expected, &forecast->pages) {
        struct mirror_page *page = page_at(mirror, expected->address);
        if (!page)
            return;
        page->forecast = expected->span;
        page->credit = expected->credit;
        want_span(mirror, page, expected->span);
    }
}

void mirror_fetch(struct mirror *mirror)
{
    if (!mirror->pending.count)
        return;
    size_t total = 0;
    vec_for_each (index, &mirror->pending)
        total += span_size(mirror->pages.items[*index].wanted);
    out_reserve(&mirror->bytes, total);

    mirror->ranges.count = 0;
    vec_for_each (index, &mirror->pending) {
        struct mirror_page *page = &mirror->pages.items[*index];
        page->offset = mirror->bytes.size;
        mirror->bytes.size += span_size(page->wanted);
        vec_push(&mirror->ranges,
                 (struct memory_range){.address = page->address + page->wanted.start,
                                       .buffer = mirror->bytes.data + page->offset,
                                       .size = span_size(page->wanted)});
    }
    memory_read_ranges(mirror->memory, mirror->ranges.items, mirror->ranges.count);

    for (size_t i = 0; i < mirror->pending.count; i++) {
        struct mirror_page *page = &mirror->pages.items[mirror->pending.items[i]];
        page->is_unreadable = !mirror->ranges.items[i].was_read;
        page->loaded = page->is_unreadable ? (struct page_span){0} : page->wanted;
        page->wanted = (struct page_span){0};
    }
    mirror->pending.count = 0;
}

static const uint8_t *view_in_page(struct mirror *mirror, uint64_t address, struct page_span span)
{
    struct mirror_page *page = page_at(mirror, address);
    if (!page)
        return NULL;
    if (UNLIKELY(!span_covers(page->loaded, span))) {
        want_span(mirror, page, (struct page_span){.end = PAGE});
        mirror_fetch(mirror);
        if (page->is_unreadable)
            return NULL;
    }
    page->used = span_join(page->used, span);
    return (const uint8_t *)mirror->bytes.data + page->offset + (span.start - page->loaded.start);
}

const uint8_t *mirror_view(struct mirror *mirror, uint64_t address, size_t size)
{
    if (UNLIKELY(!size))
        return (const uint8_t *)"";
    if (LIKELY(size <= PAGE - address % PAGE))
        return view_in_page(mirror, address, first_span(address, size));
    mirror_want(mirror, address, size);
    mirror->joined.size = 0;
    while (size) {
        struct page_span span = first_span(address, size);
        const uint8_t *piece = view_in_page(mirror, address, span);
        if (!piece)
            return NULL;
        out_bytes(&mirror->joined, piece, span_size(span));
        address += span_size(span);
        size -= span_size(span);
    }
    return (const uint8_t *)mirror->joined.data;
}

uint64_t mirror_read_u64(struct mirror *mirror, uint64_t address)
{
    const uint8_t *bytes = mirror_view(mirror, address, sizeof(uint64_t));
    return bytes ? *(const unaligned_u64 *)bytes : 0;
}

static uint8_t next_credit(const struct mirror_page *page)
{
    if (page->is_unreadable)
        return 0;
    if (!page->used.end)
        return page->credit ? page->credit - 1 : 0;
    return page->credit ? MIN(page->credit + CREDIT_FOR_REUSE, MAX_CREDIT) : FIRST_CREDIT;
}

void mirror_update_forecast(const struct mirror *mirror, struct mirror_forecast *forecast)
{
    forecast->pages.count = 0;
    vec_for_each (page, &mirror->pages) {
        uint8_t credit = next_credit(page);
        if (credit && forecast->pages.count < MAX_FORECAST_PAGES)
            vec_push(&forecast->pages,
                     (struct forecast_page){.address = page->address,
                                            .span = span_join(page->forecast, page->used),
                                            .credit = credit});
    }
}
