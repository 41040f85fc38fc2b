/* The event wall: the time in which threads ran and that in which they waited, together. */
#pragma once

#include "profile/profile.h"

/*
 * Adds it as the last event, with its totals, if the options ask for it and the profile has both
 * waits and samples that measure running time.
 */
void profile_add_wall_time(struct profile *profile);
