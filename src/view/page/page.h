/* One event of a profile as an interactive page that needs no other file. */
#pragma once

#include "profile/profile.h"

/* The profile needs `samples`. With `lines`, the page also has the text of hot source lines. */
void view_page(const struct profile *profile, uint32_t event, bool by_period, struct out *out);
