/* Sums samples into entries. A zeroed set is empty. */
#pragma once

#include "profile/profile.h"

struct entry_set {
    VEC(struct profile_entry) entries; /* in order of arrival */
    struct interner_slot *slots;
    size_t capacity;
};

void entry_set_deinit(struct entry_set *set);

/* Adds the sums of each of `entries` to the one with the same key, whose index goes to `ids`. */
void entry_set_add(struct entry_set *set, const struct profile_entry *entries, size_t count,
                   uint32_t *ids);
