/* The regular expressions of --focus, --ignore and --hide, which test the names of functions. */
#pragma once

#include "profile/profile.h"

/* NULL passes. `option` is for the message. */
bool function_pattern_check(const char *option, const char *pattern, struct error *error);

/* One for each function. */
struct function_matches {
    VEC_MEMBERS(bool);
};

/* Tests the functions that `matches` does not cover yet. A NULL pattern matches none. */
void function_pattern_match(const struct profile *profile, const char *pattern,
                            struct function_matches *matches);
