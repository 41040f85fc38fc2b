/* Folded stacks: one line for each, as flame graph tools read them. */
#pragma once

#include "profile/profile.h"

/* Lines are sorted. They count samples, or with `by_period` sum periods. */
void view_folded(const struct profile *profile, uint32_t event, bool by_period, struct out *out);
