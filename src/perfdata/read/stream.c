/*
 * Reading a pipe. A batch holds the records up to the watermark: at each round mark, the newest
 * time that was seen before the previous mark. No later record can be older than that.
 */
#include "perfdata/read/unpacker.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
    READ_SIZE = 256 * 1024,
    BATCH_SIZE = 8 << 20, /* A batch is cut early when this much has come. */
    /* If this much is held back, the input has no useful round marks, and the rest is spooled. */
    HELD_LIMIT = 128 << 20,
};

struct stream {
    int fd;
    bool ended;
    struct unpacker unpacker; /* Its output holds the records past the watermark. */
    struct out unread;        /* the start of a stored record */
    struct out due;           /* the records of the current batch */
    size_t timed_size;        /* how much of what is held back went into the times below */
    uint64_t newest, newest_at_round, watermark;
};

struct stream *stream_create(struct perf_reader *reader, int fd)
{
    struct stream *stream = xcalloc(1, sizeof *stream);
    stream->fd = fd;
    stream->unpacker.reader = reader;
    return stream;
}

void stream_destroy(struct stream *stream)
{
    if (!stream)
        return;
    close(stream->fd);
    unpacker_deinit(&stream->unpacker);
    out_deinit(&stream->unread);
    out_deinit(&stream->due);
    free(stream);
}

static bool read_some(struct stream *stream, struct error *error)
{
    struct out *unread = &stream->unread;
    ssize_t got = read(stream->fd, out_reserve(unread, READ_SIZE), READ_SIZE);
    if (got < 0)
        return errno == EINTR || errno == EAGAIN ||
               error_set_errno(error, errno, "cannot read %s", stream->unpacker.reader->info.path);
    unread->size += (size_t)got;
    struct bytes rest = {.data = (const uint8_t *)unread->data, .size = unread->size};
    if (!unpacker_feed(&stream->unpacker, &rest, error))
        return false;
    stream->ended = got == 0 || stream->unpacker.stopped;
    if (stream->ended)
        unpacker_end(&stream->unpacker, rest);
    if (rest.size < unread->size)
        memmove(unread->data, rest.data, rest.size);
    unread->size = rest.size;
    return true;
}

static bool wait_for_input(const struct stream *stream, int wait_ms)
{
    return poll(&(struct pollfd){.fd = stream->fd, .events = POLLIN}, 1, wait_ms) > 0;
}

static bool scan_to_end(struct stream *stream, struct error *error)
{
    stream->unpacker.spills = true;
    while (!stream->ended)
        if (wait_for_input(stream, -1) && !read_some(stream, error))
            return false;
    return unpacker_scan_all(&stream->unpacker, error);
}

static bool read_for(struct stream *stream, int wait_ms, struct error *error)
{
    uint64_t deadline = monotonic_ns() + (uint64_t)wait_ms * NS_PER_MS;
    size_t limit = stream->unpacker.records.size + BATCH_SIZE;
    while (!stream->ended && stream->unpacker.records.size < limit) {
        uint64_t now = monotonic_ns();
        uint64_t left_ms = now < deadline ? (deadline - now + NS_PER_MS - 1) / NS_PER_MS : 0;
        if (!wait_for_input(stream, (int)left_ms))
            break;
        if (!read_some(stream, error))
            return false;
    }
    return true;
}

static struct bytes held_record(const struct stream *stream, size_t at)
{
    const struct out *held = &stream->unpacker.records;
    const uint8_t *record = (const uint8_t *)held->data + at;
    bool swap = stream->unpacker.reader->info.events.swap;
    return (struct bytes){.data = record, .size = perf_record_span(record, held->size - at, swap)};
}

static void advance_watermark(struct stream *stream)
{
    const struct perf_events *events = &stream->unpacker.reader->info.events;
    for (size_t at = stream->timed_size; at < stream->unpacker.records.size;) {
        struct bytes record = held_record(stream, at);
        uint64_t time = perf_record_time(events, record.data);
        stream->newest = MAX(stream->newest, time);
        if (perf_record_header(record.data, events->swap).type == PERF_TYPE_FINISHED_ROUND) {
            stream->watermark = stream->newest_at_round;
            stream->newest_at_round = stream->newest;
        }
        at += record.size;
    }
}

static void scan_due(struct stream *stream)
{
    struct perf_reader *reader = stream->unpacker.reader;
    const struct perf_events *events = &reader->info.events;
    struct out *held = &stream->unpacker.records;
    size_t kept = 0;
    stream->due.size = 0;
    for (size_t at = 0; at < held->size;) {
        struct bytes record = held_record(stream, at);
        at += record.size;
        if (perf_record_time(events, record.data) <= stream->watermark) {
            out_bytes(&stream->due, record.data, record.size);
            continue;
        }
        record.data = memmove(held->data + kept, record.data, record.size);
        kept += record.size;
        /* A sample that is due may have its user frames in a record that is not. */
        if (perf_record_header(record.data, events->swap).type == PERF_TYPE_CALLCHAIN_DEFERRED)
            scan_note_deferred(reader, record);
    }
    held->size = stream->timed_size = kept;
    scan_unpacked(reader, (struct bytes){.data = (const uint8_t *)stream->due.data,
                                         .size = stream->due.size});
}

bool stream_scan_next(struct stream *stream, int wait_ms, struct error *error)
{
    bool in_pieces = wait_ms != PERF_READ_ALL && stream->unpacker.records.size < HELD_LIMIT;
    if (in_pieces && !read_for(stream, wait_ms, error))
        return false;
    stream->unpacker.reader->batch.last = !in_pieces || stream->ended;
    if (stream->unpacker.reader->batch.last)
        return scan_to_end(stream, error);
    advance_watermark(stream);
    scan_due(stream);
    return true;
}
