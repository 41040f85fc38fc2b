/*
 * An output buffer, for text and binary data. A zeroed one collects in memory; one made by
 * out_init_fd flushes itself when full. A failed write is remembered, and reported by out_finish.
 */
#pragma once

#include "base/error.h"

struct out {
    char *data;
    size_t size;
    size_t capacity;
    const char *name; /* of the destination; NULL when collecting in memory */
    int fd;
    bool owns_fd;
    int write_errno;
};

void out_init_fd(struct out *out, int fd, const char *name);
/* Creates or truncates `path`; NULL or "-" means standard output. */
bool out_init_path(struct out *out, const char *path, struct error *error);
/* Does not flush. */
void out_deinit(struct out *out);

void out_flush(struct out *out);
/* Flushes. False if any write failed. */
bool out_finish(struct out *out, struct error *error);

void out_make_room(struct out *out, size_t size);

/* Returns room for `size` bytes. The caller adds the number that it used to `out->size`. */
static inline char *out_reserve(struct out *out, size_t size)
{
    if (UNLIKELY(out->capacity - out->size <= size))
        out_make_room(out, size);
    return out->data + out->size;
}

static inline void out_bytes(struct out *out, const void *data, size_t size)
{
    if (size)
        memcpy(out_reserve(out, size), data, size);
    out->size += size;
}

static inline void out_char(struct out *out, char c)
{
    *out_reserve(out, 1) = c;
    out->size++;
}

/* Our own text, unchanged. Names from a profiled program go through out_text or json.h. */
static inline void out_str(struct out *out, const char *text)
{
    out_bytes(out, text, strlen(text));
}

/* What has been collected. It lives until the next change. */
static inline struct bytes out_contents(const struct out *out)
{
    return (struct bytes){.data = (const uint8_t *)out->data, .size = out->size};
}

/* What has been collected, as a string that lives until the next change. */
static inline const char *out_string(struct out *out)
{
    *out_reserve(out, 1) = '\0';
    return out->data;
}

void out_repeat(struct out *out, char c, size_t count);
void out_printf(struct out *out, const char *format, ...) PRINTF_LIKE(2);

/* Numbers as text, padded on the left with spaces to `width`. */
void out_decimal(struct out *out, uint64_t value, size_t width);
void out_hex(struct out *out, uint64_t value, size_t width);
/* As "%*.2f%%", with the sign counted in `width`. */
void out_percent(struct out *out, double percent, size_t width);

/* Untrusted text for a terminal: controls and invalid UTF-8 are written as \xNN. */
void out_text(struct out *out, const char *text);
/* As out_text, padded on the right to `columns`, or cut to them and ended with "...". */
void out_text_column(struct out *out, const char *text, size_t columns);

/* Binary fields, in our byte order. */
static inline void out_u16(struct out *out, uint16_t value)
{
    out_bytes(out, &value, sizeof value);
}

static inline void out_u32(struct out *out, uint32_t value)
{
    out_bytes(out, &value, sizeof value);
}

static inline void out_u64(struct out *out, uint64_t value)
{
    out_bytes(out, &value, sizeof value);
}

void out_uleb(struct out *out, uint64_t value);
void out_sleb(struct out *out, int64_t value);

/* A string and its NUL. */
static inline void out_cstring(struct out *out, const char *text)
{
    out_bytes(out, text, strlen(text) + 1);
}

/* Writes "hotline: TEXT" as one line on standard error, with control characters made harmless. */
void message_print(const char *format, ...) PRINTF_LIKE(1);
