#include "perfdata/embedded.h"

#include "perfdata/format.h"

#include <endian.h>

/* This fills the id and the name of a record of type 65, which perf no longer reads. */
static const char signature[16] = "HOTLINE\0hotline";

struct stored_header {
    struct perf_event_header record;
    char signature[sizeof signature];
    uint32_t version, kind;
    uint64_t total_size, offset, size;
    uint8_t reserved[24];
};
_Static_assert(sizeof(struct stored_header) == EMBEDDED_HEADER_SIZE, "the format fixes this");

void embedded_encode(enum embedded_kind kind, struct bytes payload, struct out *records)
{
    size_t offset = 0;
    do {
        size_t size = MIN(payload.size - offset, (size_t)EMBEDDED_PIECE_MAX);
        size_t padded = ALIGN_UP(size, 8);
        struct stored_header header = {
            .record = {.type = PERF_TYPE_EVENT_TYPE, .size = (uint16_t)(sizeof header + padded)},
            .version = htole32(EMBEDDED_VERSION),
            .kind = htole32(kind),
            .total_size = htole64(payload.size),
            .offset = htole64(offset),
            .size = htole64(size),
        };
        memcpy(header.signature, signature, sizeof signature);
        out_bytes(records, &header, sizeof header);
        if (size)
            out_bytes(records, payload.data + offset, size);
        out_repeat(records, 0, padded - size);
        offset += size;
    } while (offset < payload.size);
}

bool embedded_decode(struct bytes record, struct embedded_piece *piece)
{
    struct stored_header header;
    if (record.size < sizeof header)
        return false;
    memcpy(&header, record.data, sizeof header);
    if (memcmp(header.signature, signature, sizeof signature) != 0)
        return false;
    *piece = (struct embedded_piece){.version = le32toh(header.version)};
    if (piece->version != EMBEDDED_VERSION)
        return true;
    piece->kind = le32toh(header.kind);
    piece->total_size = le64toh(header.total_size);
    piece->offset = le64toh(header.offset);
    uint64_t size = le64toh(header.size);
    if (size <= record.size - sizeof header && piece->offset <= piece->total_size &&
        size <= piece->total_size - piece->offset)
        piece->data = (struct bytes){.data = record.data + sizeof header, .size = size};
    return true;
}
