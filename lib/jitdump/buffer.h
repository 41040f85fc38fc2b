/* Growing bytes for code inside another program: running out of memory only sets `failed`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* A zeroed buffer is empty. */
struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
};

static inline void buffer_deinit(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

static inline void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
    if (buffer->failed || !size)
        return;
    if (size > buffer->capacity - buffer->size) {
        size_t capacity = 2 * (buffer->size + size) + 256;
        uint8_t *grown = size < SIZE_MAX / 8 ? realloc(buffer->data, capacity) : NULL;
        if (!grown) {
            buffer->failed = true;
            return;
        }
        buffer->data = grown;
        buffer->capacity = capacity;
    }
    memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
}

static inline void buffer_u8(struct buffer *buffer, uint8_t value)
{
    buffer_add(buffer, &value, sizeof value);
}

static inline void buffer_u32(struct buffer *buffer, uint32_t value)
{
    buffer_add(buffer, &value, sizeof value);
}

static inline void buffer_u64(struct buffer *buffer, uint64_t value)
{
    buffer_add(buffer, &value, sizeof value);
}

/* With its NUL. NULL counts as empty. */
static inline void buffer_string(struct buffer *buffer, const char *text)
{
    text = text ? text : "";
    buffer_add(buffer, text, strlen(text) + 1);
}

/* Fills in a field whose value was not known when it was added. */
static inline void buffer_set_u32(struct buffer *buffer, size_t at, uint32_t value)
{
    if (buffer->data && !buffer->failed)
        memcpy(buffer->data + at, &value, sizeof value);
}
