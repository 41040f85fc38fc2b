/* The keys by which a report groups samples. A key is one row and one function in sort_keys.c. */
#pragma once

#include "profile/query/accesses.h"

#define SORT_DEFAULT_TIME_QUANTUM (100 * NS_PER_MS)
#define SORT_DEFAULT "comm,dso,sym"
#define SORT_DEFAULT_FOR_WAITS "state,comm,sym,wait"

/* What a key's value depends on. A table asks for it once for each distinct such thing. */
enum sort_scope {
    SORT_BY_CONTEXT,  /* an entry's thread, CPU, time and wait */
    SORT_BY_SYMBOL,   /* a location's symbol */
    SORT_BY_LOCATION, /* anything else about a location */
    SORT_BY_ACCESS,   /* the sampled memory access */
};

/* The thing whose value is asked for. Only the part that the key's scope names is set for sure. */
struct sort_subject {
    const struct profile *profile;
    const struct profile_entry *entry;
    const struct profile_location *location;
    const struct profile_access *access;
    const struct map *file_labels; /* from a source file to the text that is shown for it */
    /* Write any bytes that are equal for exactly the subjects of one row, in place of text. */
    bool for_grouping;
};

struct sort_key {
    const char *name, *alias, *title;
    enum sort_scope scope;
    void (*write)(const struct sort_subject *subject, struct out *text);
    bool is_number; /* For grouping it writes a decimal number, which is also its JSON value. */
    bool names_function; /* Its text is marked as kernel or user code, and shortened as a name. */
    bool needs_cpus, needs_lines, needs_times, needs_waits;
};

enum { SORT_KEYS_MAX = 24 };

struct sort_keys {
    const struct sort_key *items[SORT_KEYS_MAX];
    size_t count;
};

/* Takes a name or an alias, in upper or lower case. NULL if there is no such key. */
const struct sort_key *sort_key_find(const char *name);

/* Appends the names of all keys, with commas between them. */
void sort_keys_write_names(struct out *text);

/* `key` may be NULL. */
static inline bool sort_key_is(const struct sort_key *key, const char *name)
{
    return key && str_equal(key->name, name);
}

bool sort_keys_has(const struct sort_keys *keys, const char *name);
bool sort_keys_has_scope(const struct sort_keys *keys, enum sort_scope scope);
bool sort_keys_need_waits(const struct sort_keys *keys);

/* Whether the first key is the time. Rows are then in its order, and only then by cost. */
bool sort_keys_start_with_time(const struct sort_keys *keys);

/* Asks for what the keys need of a profile. `time_quantum` may hold the user's choice. */
void sort_keys_require(const struct sort_keys *keys, struct profile_options *options);
