#include "perfdata/read/unpacker.h"

#include <zstd.h>
#include <zstd_errors.h>

enum { INFLATE_STEP = 256 * 1024 };

void unpacker_deinit(struct unpacker *unpacker)
{
    ZSTD_freeDCtx(unpacker->zstd);
    out_deinit(&unpacker->records);
    out_deinit(&unpacker->inflated);
}

static void stop(struct unpacker *unpacker, const char *cause)
{
    reader_damaged(unpacker->reader, "%s; the records before it were recovered", cause);
    unpacker->stopped = true;
}

/* Takes the next record off `*input`, if it is all there. */
static bool take_record(struct unpacker *unpacker, struct bytes *input, struct bytes *record)
{
    if (unpacker->stopped || !input->size)
        return false;
    uint64_t span = perf_record_span(input->data, input->size, unpacker->reader->info.events.swap);
    if (!span)
        stop(unpacker, "a record has an impossible size");
    if (!span || span > input->size)
        return false;
    *record = (struct bytes){.data = input->data, .size = span};
    *input = (struct bytes){.data = input->data + span, .size = input->size - span};
    return true;
}

static uint32_t type_of(const struct unpacker *unpacker, struct bytes record)
{
    return perf_record_header(record.data, unpacker->reader->info.events.swap).type;
}

static bool emit(struct unpacker *unpacker, struct bytes record, struct error *error)
{
    if (type_of(unpacker, record) >= PERF_TYPE_ATTR &&
        !describe_record(unpacker->reader, record, error))
        return false;
    out_bytes(&unpacker->records, record.data, record.size);
    return !unpacker->spills || spool_spill(&unpacker->records, error);
}

static bool emit_inflated(struct unpacker *unpacker, struct error *error)
{
    struct bytes rest = {.data = (const uint8_t *)unpacker->inflated.data,
                         .size = unpacker->inflated.size};
    for (struct bytes record; take_record(unpacker, &rest, &record);)
        if (!emit(unpacker, record, error))
            return false;
    if (rest.size < unpacker->inflated.size)
        memmove(unpacker->inflated.data, rest.data, rest.size);
    unpacker->inflated.size = rest.size;
    /* Hardware traces, whose payloads can be larger, are never compressed. */
    if (rest.size > UINT16_MAX && !unpacker->stopped)
        stop(unpacker, "a compressed record has an impossible size");
    return true;
}

/* The compressed records of a file are pieces of one zstd stream. */
static bool inflate(struct unpacker *unpacker, struct bytes record, struct error *error)
{
    const char *path = unpacker->reader->info.path;
    if (!unpacker->zstd && !(unpacker->zstd = ZSTD_createDCtx()))
        return error_set(error, "%s: out of memory for decompression", path);
    struct cursor body = cursor_make(record.data, record.size, unpacker->reader->info.events.swap);
    cursor_take(&body, PERF_RECORD_HEADER_SIZE);
    bool has_size = type_of(unpacker, record) == PERF_TYPE_COMPRESSED2;
    struct cursor piece = cursor_slice(&body, has_size ? cursor_u64(&body) : cursor_left(&body));
    if (piece.failed)
        stop(unpacker, "a compressed record is damaged");
    unpacker->compressed_size += piece.size;

    ZSTD_inBuffer input = {piece.start, piece.size, 0};
    for (bool more = piece.size > 0; more && !unpacker->stopped;) {
        ZSTD_outBuffer output = {out_reserve(&unpacker->inflated, INFLATE_STEP), INFLATE_STEP, 0};
        size_t result = ZSTD_decompressStream(unpacker->zstd, &output, &input);
        if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
            return error_set(error, "%s: out of memory for decompression", path);
        if (ZSTD_isError(result)) {
            stop(unpacker, "a compressed record is damaged");
            break;
        }
        unpacker->inflated.size += output.pos;
        unpacker->inflated_size += output.pos;
        if (unpacker->inflated_size >
            UNPACK_FREE_OUTPUT + unpacker->compressed_size * UNPACK_MAX_RATIO)
            return error_set(error, "%s: compressed data grows past the limit of %d times its size",
                             path, UNPACK_MAX_RATIO);
        if (!emit_inflated(unpacker, error))
            return false;
        more = input.pos < input.size || output.pos == output.size;
    }
    return true;
}

bool unpacker_feed(struct unpacker *unpacker, struct bytes *input, struct error *error)
{
    for (struct bytes record; take_record(unpacker, input, &record);) {
        uint32_t type = type_of(unpacker, record);
        bool compressed = type == PERF_TYPE_COMPRESSED || type == PERF_TYPE_COMPRESSED2;
        if (compressed)
            unpacker->reader->info.record_counts[type]++;
        if (!(compressed ? inflate(unpacker, record, error) : emit(unpacker, record, error)))
            return false;
    }
    return true;
}

void unpacker_end(struct unpacker *unpacker, struct bytes unused)
{
    if (perf_is_closing_message(unused))
        unused.size = 0;
    if (!unpacker->stopped && (unused.size || unpacker->inflated.size))
        stop(unpacker, "the last record is cut short");
}

bool unpacker_scan_all(struct unpacker *unpacker, struct error *error)
{
    struct block *block = vec_add(&unpacker->reader->blocks);
    if (!spool_finish(&unpacker->records, block, error))
        return false;
    scan_unpacked(unpacker->reader, block->bytes);
    return true;
}
