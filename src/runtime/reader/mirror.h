/*
 * A copy of the parts of a process's memory that one capture needs, made with few system calls.
 *
 * Ranges that are known in advance are asked for first and then fetched together, one piece for
 * each page. Following pointers cannot be planned like that, so a forecast remembers which pieces
 * the last captures touched, and the next one fetches those before it starts.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "os/memory.h"

/* Offsets in a page. It is empty if `end` is 0. */
struct page_span {
    uint16_t start, end;
};

/* A zeroed one is empty. */
struct mirror_forecast {
    VEC(struct forecast_page) pages;
};

/* A zeroed one is ready for mirror_begin. */
struct mirror {
    struct process_memory *memory;
    VEC(struct mirror_page) pages;
    struct map page_indexes; /* by address */
    uint16_t recent[128];    /* Guesses at those, by the low bits of the page number. */
    struct u32s pending;     /* indexes of the pages of which more is wanted */
    VEC(struct memory_range) ranges;
    struct out bytes;
    struct out joined; /* a view of more than one page */
};

void mirror_deinit(struct mirror *mirror);
void mirror_forecast_deinit(struct mirror_forecast *forecast);

/* Forgets all that was read. */
void mirror_begin(struct mirror *mirror, struct process_memory *memory);

/* These note what the next fetch should get. */
void mirror_want(struct mirror *mirror, uint64_t address, size_t size);
void mirror_want_forecast(struct mirror *mirror, const struct mirror_forecast *forecast);

void mirror_fetch(struct mirror *mirror);

/*
 * The bytes of a range, valid until the next call on the mirror; NULL if they cannot be read. What
 * has not been fetched costs a system call, which gets the whole page.
 */
const uint8_t *mirror_view(struct mirror *mirror, uint64_t address, size_t size);

/* 0 if the memory cannot be read. */
uint64_t mirror_read_u64(struct mirror *mirror, uint64_t address);

/* Replaces the forecast, going by what has been read since mirror_begin. */
void mirror_update_forecast(const struct mirror *mirror, struct mirror_forecast *forecast);

/* The fields of a structure that is in view. */
static inline uint64_t field_u64(const uint8_t *header, uint32_t offset)
{
    return *(const unaligned_u64 *)(header + offset);
}

static inline uint32_t field_u32(const uint8_t *header, uint32_t offset)
{
    uint32_t value;
    memcpy(&value, header + offset, sizeof value);
    return value;
}
