/*
 * What an image says about some of its offsets, kept so that the image's own data can be freed. A
 * summary has no machine code, and knows nothing of other offsets.
 */
#pragma once

#include "base/interner.h"
#include "image/image.h"

/*
 * `offsets` rise. Names and lines go to `shared`, which holds equal ones once for all summaries; it
 * must outlive them, and must not grow during a query. A summary is destroyed through its `ops`.
 */
struct image *image_summary_create(struct image *image, const uint64_t *offsets, size_t count,
                                   struct interner *shared);
