/* A server runs the same functions in many threads, which would split each into as many rows. */
#pragma once

#include "profile/profile.h"

/* Sets the `pool` of the threads whose names differ only in their last number. */
void profile_find_thread_pools(struct profile *profile);
