/* The GNU build id, which tells one build of a binary from every other. */
#pragma once

#include "base/util.h"

/* The most that perf.data can hold; a longer id is compared by its first bytes. */
enum { BUILD_ID_MAX = 20, BUILD_ID_TEXT_SIZE = 2 * BUILD_ID_MAX + 1 };

struct build_id {
    uint8_t size;                /* 0 when unknown */
    uint8_t bytes[BUILD_ID_MAX]; /* zero beyond `size` */
};

static inline struct build_id build_id_make(const void *bytes, size_t size)
{
    struct build_id id = {.size = (uint8_t)MIN(size, (size_t)BUILD_ID_MAX)};
    memcpy(id.bytes, bytes, id.size);
    return id;
}

/* Sizes are not compared, since old versions of perf pad a short id with zeros. */
static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return a->size && b->size && memcmp(a->bytes, b->bytes, BUILD_ID_MAX) == 0;
}

static inline char *build_id_format(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE])
{
    char *next = text;
    for (size_t i = 0; i < id->size; i++) {
        *next++ = "0123456789abcdef"[id->bytes[i] >> 4];
        *next++ = "0123456789abcdef"[id->bytes[i] & 15];
    }
    *next = '\0';
    return text;
}
