/* Sums samples into entries. A zeroed set is empty. */
#pragma once

#include "profile/profile.h"

/* Most stacks have one entry, which is found without hashing. */
struct entry_set {
    VEC(struct profile_entry) entries; /* in order of arrival */
    struct u32s first_by_stack;        /* the entry's index plus 1, or 0 */
    struct interner other_keys;
    struct u32s others; /* in step with `other_keys` */
};

void entry_set_deinit(struct entry_set *set);

/* Adds the sums of `entry` to the one with the same key, and gives that one's index. */
uint32_t entry_set_add(struct entry_set *set, const struct profile_entry *entry);
