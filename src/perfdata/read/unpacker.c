#include "perfdata/read/unpacker.h"

#include <zstd.h>

enum { INFLATE_STEP = 256 * 1024 };

void front_deinit(struct front *front)
{
    ZSTD_freeDCtx(front->zstd);
    out_deinit(&front->records);
    out_deinit(&front->inflated);
}

static void stop(struct front *front, const char *cause)
{
    reader_damaged(front->reader, "%s; the records before it were recovered", cause);
    front->stopped = true;
}

/* Takes the next record off `*input`, if it is all there. */
static bool take_record(struct front *front, struct bytes *input, struct bytes *record)
{
    if (front->stopped || !input->size)
        return false;
    uint64_t span = perf_record_span(input->data, input->size, front->reader->info.events.swap);
    if (!span)
        stop(front, "a record has an impossible size");
    if (!span || span > input->size)
        return false;
    *record = (struct bytes){.data = input->data, .size = span};
    *input = (struct bytes){.data = input->data + span, .size = input->size - span};
    return true;
}

static uint32_t type_of(const struct front *front, struct bytes record)
{
    return perf_record_header(record.data, front->reader->info.events.swap).type;
}

static bool emit(struct front *front, struct bytes record, struct error *error)
{
    if (type_of(front, record) >= PERF_TYPE_ATTR && !describe_record(front->reader, record, error))
        return false;
    out_bytes(&front->records, record.data, record.size);
    return !front->spills || spool_spill(&front->records, error);
}

static bool emit_inflated(struct front *front, struct error *error)
{
    struct bytes rest = {.data = (const uint8_t *)front->inflated.data,
                         .size = front->inflated.size};
    for (struct bytes record; take_record(front, &rest, &record);)
        if (!emit(front, record, error))
            return false;
    if (rest.size < front->inflated.size)
        memmove(front->inflated.data, rest.data, rest.size);
    front->inflated.size = rest.size;
    /* Hardware traces, whose payloads can be larger, are never compressed. */
    if (rest.size > UINT16_MAX && !front->stopped)
        stop(front, "a compressed record has an impossible size");
    return true;
}

/* The compressed records of a file are pieces of one zstd stream. */
static bool inflate(struct front *front, struct bytes record, struct error *error)
{
    const char *path = front->reader->info.path;
    if (!front->zstd && !(front->zstd = ZSTD_createDCtx()))
        return error_set(error, "%s: out of memory for decompression", path);
    struct cursor body = cursor_make(record.data, record.size, front->reader->info.events.swap);
    cursor_take(&body, PERF_RECORD_HEADER_SIZE);
    bool has_size = type_of(front, record) == PERF_TYPE_COMPRESSED2;
    struct cursor piece = cursor_slice(&body, has_size ? cursor_u64(&body) : cursor_left(&body));
    if (piece.failed)
        stop(front, "a compressed record is damaged");
    front->compressed_size += piece.size;

    ZSTD_inBuffer input = {piece.start, piece.size, 0};
    for (bool more = piece.size > 0; more && !front->stopped;) {
        ZSTD_outBuffer output = {out_reserve(&front->inflated, INFLATE_STEP), INFLATE_STEP, 0};
        if (ZSTD_isError(ZSTD_decompressStream(front->zstd, &output, &input))) {
            stop(front, "a compressed record is damaged");
            break;
        }
        front->inflated.size += output.pos;
        front->inflated_size += output.pos;
        if (front->inflated_size > FRONT_FREE_OUTPUT + front->compressed_size * FRONT_MAX_RATIO)
            return error_set(error, "%s: compressed data grows past the limit of %d times its size",
                             path, FRONT_MAX_RATIO);
        if (!emit_inflated(front, error))
            return false;
        more = input.pos < input.size || output.pos == output.size;
    }
    return true;
}

bool front_feed(struct front *front, struct bytes *input, struct error *error)
{
    for (struct bytes record; take_record(front, input, &record);) {
        uint32_t type = type_of(front, record);
        bool compressed = type == PERF_TYPE_COMPRESSED || type == PERF_TYPE_COMPRESSED2;
        if (compressed)
            front->reader->info.record_counts[type]++;
        if (!(compressed ? inflate(front, record, error) : emit(front, record, error)))
            return false;
    }
    return true;
}

void front_end(struct front *front, struct bytes unused)
{
    if (perf_is_closing_message(unused))
        unused.size = 0;
    if (!front->stopped && (unused.size || front->inflated.size))
        stop(front, "the last record is cut short");
}

bool front_scan_all(struct front *front, struct error *error)
{
    struct block *block = vec_add(&front->reader->blocks);
    if (!spool_finish(&front->records, block, error))
        return false;
    scan_unpacked(front->reader, block->bytes);
    return true;
}
