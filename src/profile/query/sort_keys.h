/* The keys by which a report groups samples, and their values. */
#pragma once

#include "base/out.h"
#include "profile/profile.h"

enum sort_key {
    /* Of the entry: */
    SORT_COMM,
    SORT_PID,
    SORT_TID,
    SORT_CPU,
    /* Of a location: */
    SORT_DSO,
    SORT_SYM,
    SORT_RAWSYM,
    SORT_TIER,
    SORT_SRCLINE,
    SORT_SRCFILE,
    /* Of the sampled memory access: */
    SORT_TYPE,
    SORT_TYPEOFF,
    SORT_KEY_COUNT,
};

#define SORT_DEFAULT "comm,dso,sym"

struct sort_keys {
    enum sort_key items[SORT_KEY_COUNT];
    size_t count;
};

/* In upper or lower case. */
bool sort_key_find(const char *name, enum sort_key *key, struct error *error);
bool sort_keys_has(const struct sort_keys *keys, enum sort_key key);

/* Asks for what the keys need of a profile. */
void sort_keys_require(const struct sort_keys *keys, struct profile_options *options);
bool sort_keys_need_accesses(const struct sort_keys *keys);

const char *sort_key_name(enum sort_key key);
const char *sort_key_title(enum sort_key key);
