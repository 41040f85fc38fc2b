/* Memory that is freed all at once. A zeroed arena is empty. It is not thread-safe. */
#pragma once

#include "base/util.h"

struct arena {
    struct arena_block *blocks;
    uint8_t *next;
    size_t left;
    size_t block_size;
};

void arena_deinit(struct arena *arena);

/* Aligned to 8 bytes and not cleared. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_calloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));

/* The copy is followed by a NUL. */
void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);

/* Takes ownership of the memory of `other`, which is left empty. */
void arena_adopt(struct arena *arena, struct arena *other);
