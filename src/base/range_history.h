/*
 * Which value an address had at a given time. Each entry claims a range from its time on, and at
 * any address the latest claim wins; among equal times, the one added last. A zeroed history is
 * empty. Any threads may search while none adds.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct range_entry {
    uint64_t start, size;
    uint64_t time;
    void *owner; /* `owner` and `value` are the caller's */
    uint64_t value;
};

/* The times from `from` up to and including `last`. */
struct time_span {
    uint64_t from, last;
};

#define TIME_SPAN_ALL ((struct time_span){.from = 0, .last = UINT64_MAX})

struct range_history {
    VEC(struct range_entry) entries; /* in order of arrival */
    struct map buckets;
    uint32_t levels_used;
};

void range_history_deinit(struct range_history *history);

/* This is fastest if entries come roughly in time order. An empty range is ignored. */
void range_history_add(struct range_history *history, const struct range_entry *entry);

/* The pointers are valid until the next range_history_add. */
struct range_match {
    const struct range_entry *current; /* the winner at the time, or NULL */
    const struct range_entry *next;    /* the first later claim, or NULL */
};

struct range_match range_history_find(const struct range_history *history, uint64_t address,
                                      uint64_t time);

/* Narrows `span` to the times at which the search gives the same match. */
void range_match_narrow(struct range_match match, struct time_span *span);
