/* One event of a profile, in the formats of other viewers. */
#pragma once

#include "profile/profile.h"

/* pprof's gzipped protocol buffer, which always has both weights. The profile should have `lines`.
 */
void view_pprof(const struct profile *profile, uint32_t event, bool by_period, struct out *out);

/* These two need the profile's `samples`. Firefox always counts them. */
void view_firefox(const struct profile *profile, uint32_t event, bool by_period, struct out *out);
void view_speedscope(const struct profile *profile, uint32_t event, bool by_period,
                     struct out *out);
