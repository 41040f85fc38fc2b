/*
 * An anonymous function is named for its place, as in "(anonymous app.js:3:11)", so an edit further
 * up in its file renames it. This finds such functions again in the recordings of a later version.
 */
#pragma once

#include "profile/profile.h"

/*
 * Makes the anonymous functions of the first `earlier_count` recordings the same as their
 * counterparts in the others. One that has none never shares a name with a later function.
 */
void profile_match_moved_functions(struct profile *profile, uint32_t earlier_count);
