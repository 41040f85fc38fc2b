/* Writing gzip. */
#pragma once

#include "base/out.h"

/* Appends `data` as one gzip member. `level` is from 1 to 12. */
void out_gzip(struct out *out, struct bytes data, int level);
