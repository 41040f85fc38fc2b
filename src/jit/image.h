/*
 * A dump, a perf map or their embedded part as an image. A function is known by its number, and is
 * read from its source when first asked for. Any threads may query while the source does not grow.
 */
#pragma once

#include "base/range_history.h"
#include "base/warnings.h"
#include "jit/function.h"

/* Calls come one at a time. What cannot be read is left empty. */
struct jit_source_ops {
    /* Sets all but `name`. What it copies goes to `arena`. */
    void (*read_function)(void *source, uint32_t number, struct arena *arena,
                          struct jit_function *function);
    /* The rows as written: in any order, and with the producer's bias. May be NULL. */
    void (*read_lines)(void *source, uint32_t number, struct jit_line_table *table);
    /* What the producer adds to the offset of each row. May be NULL. */
    uint32_t (*line_bias)(const void *source);
    void (*destroy)(void *source);
};

/* The image owns `source`, and is destroyed through its `ops`, as a rule by an image store. */
struct image *jit_image_create(const char *path, const struct jit_source_ops *ops, void *source,
                               struct warnings *warnings);

/* Frees all that was read, with the names, lines and rules that were given out. Not thread-safe. */
void jit_image_drop_cache(struct image *image);

/* Also destroys the source, which leaves an image without functions. */
void jit_image_release(struct image *image);

/* The image warns when a sampled address has several names in that layer of an index. */
void jit_image_set_map_layer(struct image *image, const struct range_history *map_layer);

static inline uint64_t jit_offset(uint32_t number, uint32_t distance)
{
    return (uint64_t)number << 32 | distance;
}

static inline uint32_t jit_offset_function(uint64_t offset)
{
    return (uint32_t)(offset >> 32);
}

/* These never give NULL, and what they give lives until the cache is dropped. */
const struct jit_function *jit_image_function(struct image *image, uint32_t number);
const struct jit_line_table *jit_image_lines(struct image *image, uint32_t number);

/* For embedding: sorted rows that still have their bias, in a table of the caller's. */
void jit_image_read_biased_lines(struct image *image, uint32_t number,
                                 struct jit_line_table *table);
uint32_t jit_image_line_bias(struct image *image);

/* The name of the function that an entry of a jit_index stands for; "" if it has none. */
const char *jit_entry_name(const struct range_entry *entry);

/* In a layer without times, the entry for `address` after `previous`, or with NULL the first. */
static inline const struct range_entry *jit_layer_next_entry(const struct range_history *entries,
                                                             uint64_t address,
                                                             const struct range_entry *previous)
{
    return range_history_find(entries, address, previous ? previous->time : 0).next;
}

/* An address with more entries than this counts as ambiguous, even if they have one name. */
enum { JIT_MAX_ENTRIES_AT_ADDRESS = 4096 };

/* Whether a layer without times gives `address` to functions with different names. */
bool jit_layer_is_ambiguous(const struct range_history *entries, uint64_t address);
