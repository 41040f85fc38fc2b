/*
 * Recordings that are read together mostly map the same binaries. The first image of each is kept
 * as the original, and the later ones pass every query on to it, so that its file and its debug
 * information are opened once.
 */
#pragma once

#include "base/interner.h"
#include "base/map.h"
#include "image/image.h"

/* A zeroed one is empty. It may be freed before the images are. */
struct image_sharing {
    struct interner identities;
    VEC(struct image *) originals; /* by identity */
    struct map embedded_symbols;   /* a hash of each that an original has */
};

void image_sharing_deinit(struct image_sharing *sharing);

/*
 * Sets `image->original` if an earlier image is proven to be of the same file, and moves its
 * embedded names there. Its recording must have been read to the end.
 */
void image_sharing_add(struct image_sharing *sharing, struct image *image);
