#include "os/memory.h"

#include "base/hash.h"

#include <errno.h>
#include <pthread.h>
#include <sys/uio.h>

/* No CPU that Linux supports has smaller pages. */
enum { RANGES_PER_CALL = 256, SMALLEST_PAGE = 4096 };

/* The kernel stops at the first byte that it cannot read, and gives the count up to there. */
static size_t read_from_process(struct process_memory *memory, const struct memory_range *ranges,
                                size_t count)
{
    struct iovec ours[RANGES_PER_CALL], theirs[RANGES_PER_CALL];
    for (size_t i = 0; i < count; i++) {
        ours[i] = (struct iovec){.iov_base = ranges[i].buffer, .iov_len = ranges[i].size};
        theirs[i] = (struct iovec){.iov_base = (void *)(uintptr_t)ranges[i].address,
                                   .iov_len = ranges[i].size};
    }
    ssize_t size = process_vm_readv((pid_t)memory->tid, ours, count, theirs, count, 0);
    /* The read may have blocked for so long that its thread was given up. */
    pthread_testcancel();
    if (size < 0 && errno == ESRCH && memory->other_tid) {
        memory->tid = memory->other_tid;
        memory->other_tid = 0;
        size = process_vm_readv((pid_t)memory->tid, ours, count, theirs, count, 0);
    }
    if (size < 0 && errno != EFAULT && errno != EINVAL && errno != ENOMEM)
        memory->failure = errno == ESRCH ? ESRCH : EPERM;
    return size < 0 ? 0 : (size_t)size;
}

static size_t read_from_fake(const struct process_memory *memory, const struct memory_range *ranges,
                             size_t count)
{
    size_t total = 0;
    for (const struct memory_range *range = ranges; range < ranges + count; range++) {
        for (size_t done = 0, piece; done < range->size; done += piece, total += piece) {
            uint64_t address = range->address + done;
            piece = MIN(range->size - done, SMALLEST_PAGE - address % SMALLEST_PAGE);
            if (!memory->read_fake(memory->context, address, (char *)range->buffer + done, piece))
                return total;
        }
    }
    return total;
}

/* Calls and ranges count as the bytes that could be copied in their time. */
static void charge(struct process_memory *memory, size_t ranges, size_t size)
{
    enum { BYTES_PER_CALL = 4096, BYTES_PER_RANGE = 512 };
    if (!memory->allowance)
        return;
    memory->allowance -= MIN(memory->allowance, BYTES_PER_CALL + ranges * BYTES_PER_RANGE + size);
    if (!memory->allowance && !memory->failure)
        memory->failure = E2BIG;
}

int memory_access_error(const struct process_memory *memory)
{
    return memory->failure == E2BIG ? 0 : memory->failure;
}

static size_t read_until_fault(struct process_memory *memory, const struct memory_range *ranges,
                               size_t count)
{
    if (memory->failure)
        return 0;
    size_t size = memory->read_fake ? read_from_fake(memory, ranges, count)
                                    : read_from_process(memory, ranges, count);
    charge(memory, count, size);
    return size;
}

static bool read_each(struct process_memory *memory, struct memory_range *ranges, size_t count)
{
    bool all = true;
    for (size_t next = 0; next < count;) {
        size_t end = MIN(next + RANGES_PER_CALL, count);
        size_t size = read_until_fault(memory, ranges + next, end - next);
        for (; next < end && ranges[next].size <= size; next++) {
            ranges[next].was_read = true;
            size -= ranges[next].size;
        }
        if (next < end)
            all = ranges[next++].was_read = false;
    }
    return all;
}

static bool lie_in_one_page(const struct memory_range *a, const struct memory_range *b)
{
    uint64_t page = a->address / SMALLEST_PAGE;
    return b->address / SMALLEST_PAGE == page && a->size && b->size &&
           a->size <= SMALLEST_PAGE - a->address % SMALLEST_PAGE &&
           b->size <= SMALLEST_PAGE - b->address % SMALLEST_PAGE;
}

/* Some ranges, with those that share a page joined into one span. Such a span has no buffer. */
struct spans {
    struct memory_range items[RANGES_PER_CALL];
    size_t count;
    uint8_t of_range[RANGES_PER_CALL];
};

static void join_ranges(const struct memory_range *ranges, size_t count, struct spans *spans)
{
    uint8_t by_page[2 * RANGES_PER_CALL] = {0}; /* guesses at the span of a page */
    spans->count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct memory_range *range = &ranges[i];
        uint8_t *index = &by_page[hash_u64(range->address / SMALLEST_PAGE) % ARRAY_SIZE(by_page)];
        struct memory_range *span = &spans->items[*index];
        if (*index < spans->count && lie_in_one_page(span, range)) {
            uint64_t start = MIN(span->address, range->address);
            size_t size =
                MAX(span->address - start + span->size, range->address - start + range->size);
            *span = (struct memory_range){.address = start, .size = size};
        } else {
            *index = (uint8_t)spans->count;
            spans->items[spans->count++] = *range;
        }
        spans->of_range[i] = *index;
    }
}

/* The kernel looks up and pins a page for each range, which costs more than copying the page. */
static bool read_joined(struct process_memory *memory, struct memory_range *ranges, size_t count)
{
    struct spans spans;
    join_ranges(ranges, count, &spans);
    if (spans.count == count)
        return read_each(memory, ranges, count);
    size_t size = 0;
    for (size_t i = 0; i < spans.count; i++)
        size += spans.items[i].buffer ? 0 : spans.items[i].size;
    AUTO_FREE uint8_t *copies = xmalloc(size);
    for (size_t i = 0; i < spans.count; i++) {
        struct memory_range *span = &spans.items[i];
        if (!span->buffer)
            span->buffer = copies + (size -= span->size);
    }
    bool all = read_each(memory, spans.items, spans.count);
    for (size_t i = 0; i < count; i++) {
        const struct memory_range *span = &spans.items[spans.of_range[i]];
        ranges[i].was_read = span->was_read;
        if (span->was_read && span->buffer != ranges[i].buffer && ranges[i].size)
            memcpy(ranges[i].buffer, (uint8_t *)span->buffer + (ranges[i].address - span->address),
                   ranges[i].size);
    }
    return all;
}

bool memory_read_ranges(struct process_memory *memory, struct memory_range *ranges, size_t count)
{
    /* Invented memory need not be readable in whole pages. */
    if (memory->read_fake)
        return read_each(memory, ranges, count);
    bool all = true;
    for (size_t next = 0; next < count; next += RANGES_PER_CALL)
        all &= read_joined(memory, ranges + next, MIN(count - next, (size_t)RANGES_PER_CALL));
    return all;
}

size_t memory_read_some(struct process_memory *memory, uint64_t address, void *buffer, size_t size)
{
    struct memory_range range = {.address = address, .buffer = buffer, .size = size};
    return read_until_fault(memory, &range, 1);
}

bool memory_read(struct process_memory *memory, uint64_t address, void *buffer, size_t size)
{
    return memory_read_some(memory, address, buffer, size) == size;
}

uint64_t memory_read_u64(struct process_memory *memory, uint64_t address)
{
    uint64_t value = 0;
    return memory_read(memory, address, &value, sizeof value) ? value : 0;
}

uint32_t memory_read_u32(struct process_memory *memory, uint64_t address)
{
    uint32_t value = 0;
    return memory_read(memory, address, &value, sizeof value) ? value : 0;
}
