/*
 * The bounds-checked reader under every binary parser. A read past the end gives zero, sets
 * `failed` and makes all later reads fail, so a parser checks once after a group of fields.
 */
#pragma once

#include "base/error.h"

struct cursor {
    const uint8_t *start;
    size_t size;
    size_t at; /* After a failure, where it happened. */
    bool swap; /* The data's byte order is not ours. */
    bool failed;
};

static inline struct cursor cursor_make(const void *data, size_t size, bool swap)
{
    return (struct cursor){.start = data ? data : (const void *)"", .size = size, .swap = swap};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->failed ? 0 : cursor->size - cursor->at;
}

/* Skips `size` bytes and returns their address, or NULL if fewer are left. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (UNLIKELY(cursor->failed || size > cursor->size - cursor->at)) {
        cursor->failed = true;
        return NULL;
    }
    const uint8_t *data = cursor->start + cursor->at;
    cursor->at += size;
    return data;
}

/* Like cursor_take, for an array whose count comes from the data and so may be huge. */
static inline const uint8_t *cursor_take_array(struct cursor *cursor, uint64_t count, size_t size)
{
    uint64_t total;
    return cursor_take(cursor, __builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total);
}

static inline void cursor_seek(struct cursor *cursor, uint64_t offset)
{
    if (offset > cursor->size)
        cursor->failed = true;
    else if (!cursor->failed)
        cursor->at = offset;
}

/* Skips `size` bytes and returns a cursor that is limited to them. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
    const uint8_t *data = cursor_take(cursor, size);
    struct cursor slice = cursor_make(data, data ? size : 0, cursor->swap);
    slice.failed = !data;
    return slice;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    const uint8_t *data = cursor_take(cursor, 1);
    return data ? *data : 0;
}

#define CURSOR_DEFINE_READ(bits)                                                                   \
    static inline uint##bits##_t cursor_u##bits(struct cursor *cursor)                             \
    {                                                                                              \
        uint##bits##_t value = 0;                                                                  \
        const uint8_t *data = cursor_take(cursor, sizeof value);                                   \
        if (data)                                                                                  \
            memcpy(&value, data, sizeof value);                                                    \
        return cursor->swap ? __builtin_bswap##bits(value) : value;                                \
    }
CURSOR_DEFINE_READ(16)
CURSOR_DEFINE_READ(32)
CURSOR_DEFINE_READ(64)

uint64_t cursor_uleb(struct cursor *cursor);
int64_t cursor_sleb(struct cursor *cursor);

/* A NUL-terminated string in place; "" on failure. */
const char *cursor_string(struct cursor *cursor);

/* True if no read failed. Else the error says that `what` in `file` is cut short, and where. */
bool cursor_check(const struct cursor *cursor, const char *file, uint64_t file_offset,
                  const char *what, struct error *error);

/* An unsigned LEB128 number, which fails the cursor if it does not fit 32 bits. */
static inline uint32_t cursor_uleb_u32(struct cursor *cursor)
{
    uint64_t value = cursor_uleb(cursor);
    cursor->failed |= value > UINT32_MAX;
    return (uint32_t)value;
}
