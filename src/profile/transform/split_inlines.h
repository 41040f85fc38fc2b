/* Makes inlined functions stand alone, so that they get rows like any other function. */
#pragma once

#include "profile/profile.h"

/* Makes each inlined JIT frame refer to the function that it is when it is not inlined. */
void profile_define_inlines(struct profile *profile);

/*
 * Does that, and gives each frame a location of its own, whose id is that of the frame. The
 * caller must already have rewritten the stacks with these ids.
 */
void profile_split_inlines(struct profile *profile);
