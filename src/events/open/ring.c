#include "events/open/ring.h"

#include <sys/mman.h>
#include <unistd.h>

bool ring_map(struct ring *ring, int fd, size_t size)
{
    size_t page = (size_t)getpagesize();
    /* A writable mapping tells the kernel not to overwrite what has not been read. */
    uint8_t *start = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (start == MAP_FAILED)
        return false;
    *ring = (struct ring){.control = (void *)start, .data = start + page, .size = size};
    return true;
}

void ring_unmap(struct ring *ring)
{
    if (ring->control)
        munmap(ring->control, (size_t)getpagesize() + ring->size);
    *ring = (struct ring){0};
}

void ring_begin(struct ring *ring)
{
    ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    size_t room = ring->size - (ring->head - ring->tail);
    ring->was_crowded |= room < MAX(ring->size / 4, (size_t)RING_RECORD_MAX);
}

const struct perf_event_header *ring_next(struct ring *ring, void *scratch)
{
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
    if (ring->tail == ring->head)
        return NULL;

    /* Sizes are multiples of 8, so the header itself never wraps. */
    size_t at = ring->tail & (ring->size - 1);
    const struct perf_event_header *record = (const void *)(ring->data + at);
    size_t size = record->size;
    if (size < sizeof *record || size > ring->head - ring->tail) {
        ring->tail = ring->head;
        return NULL;
    }
    ring->tail += size;

    size_t before_end = ring->size - at;
    if (size <= before_end)
        return record;
    memcpy(scratch, record, before_end);
    memcpy((uint8_t *)scratch + before_end, ring->data, size - before_end);
    return scratch;
}
