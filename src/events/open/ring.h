/* The buffer through which the kernel hands over an event's records. One reader at a time. */
#pragma once

#include "base/util.h"

#include <linux/perf_event.h>

enum { RING_RECORD_MAX = UINT16_MAX };

/* A zeroed one is not mapped. */
struct ring {
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size;
    uint64_t head, tail; /* of the records that are being read */
    bool was_crowded;    /* At some time it was so full that records may have been lost. */
};

/* `size` is a power of two, and at least a page. False with errno set. */
bool ring_map(struct ring *ring, int fd, size_t size);
void ring_unmap(struct ring *ring);

/* Makes the records that have been written so far the ones to read. */
void ring_begin(struct ring *ring);

/*
 * The next of them, or NULL. It lives until the next call, which gives its room back to the
 * kernel. One that wraps around the ring's end is joined in `scratch`, of RING_RECORD_MAX bytes.
 */
const struct perf_event_header *ring_next(struct ring *ring, void *scratch);
