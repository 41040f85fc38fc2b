/* One event's samples, grouped into rows by sort keys, with self and inclusive cost. */
#pragma once

#include "profile/query/accesses.h"
#include "profile/query/sort_keys.h"

struct cost {
    uint64_t samples, period;
};

static inline void cost_add(struct cost *sum, struct cost more)
{
    sum->samples += more.samples;
    sum->period += more.period;
}

static inline struct cost entry_cost(const struct profile_entry *entry)
{
    return (struct cost){.samples = entry->samples, .period = entry->period};
}

struct table_options {
    struct sort_keys keys;
    bool inclusive;   /* Callers get rows too, and every row a total. */
    bool by_total;    /* The order; otherwise by self cost. Largest period first. */
    bool whole_paths; /* Otherwise a source file is its base name, unless another shares that. */
    const struct profile_accesses *accesses; /* if the keys need them */
    const bool *chosen_entries;              /* or NULL for all */
};

/* A row's key has three parts, each an id for one combination of values. */
struct table_row {
    uint32_t context;  /* thread and CPU keys */
    uint32_t place;    /* location keys */
    uint32_t access;   /* data type keys */
    uint32_t function; /* of table_row_location, at hand since looking it up misses the cache */
    struct cost self, total;
    uint64_t weight; /* of its own samples, such as the latency of a memory access */
};

struct table {
    const struct profile *profile;
    struct table_options options;
    VEC(struct table_row) rows;
    uint64_t weight;     /* of all rows */
    struct u32s entries; /* those counted */
    uint32_t *entry_contexts, *entry_accesses, *location_places;
    /* For each id, an entry or a location that has its values. */
    struct u32s context_examples, access_examples, place_examples;
    struct map file_labels;
};

struct table *table_create(const struct profile *profile, uint32_t event,
                           const struct table_options *options);
void table_destroy(struct table *table);

/* Examples of the row's values. Only those that the sort keys cover hold for all its samples. */
const struct profile_entry *table_row_entry(const struct table *table, const struct table_row *row);
const struct profile_location *table_row_location(const struct table *table,
                                                  const struct table_row *row);
const struct profile_access *table_row_access(const struct table *table,
                                              const struct table_row *row);

/* Appends the row's value for `key`, as raw text. */
void table_write_value(const struct table *table, const struct table_row *row, enum sort_key key,
                       struct out *text);
