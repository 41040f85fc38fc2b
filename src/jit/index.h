/*
 * One address space's JIT code: (address, time) to function. It is consulted before the mappings.
 * Jitdumps and perf maps both fill it. Any threads may search while none adds.
 */
#pragma once

#include "base/range_history.h"
#include "image/image.h"

/* A zeroed index is empty. */
struct jit_index {
    struct range_history timed;   /* from jitdumps */
    struct range_history untimed; /* from perf maps, which fill in what the dumps lack */
};

void jit_index_deinit(struct jit_index *index);

struct jit_hit {
    struct image *image;
    uint64_t offset; /* of the address, in the image */
    uint64_t time;   /* of the load: a real file mapped there later hides the function */
    /* From a perf map, or a load reported after the time asked for. It counts only where no real
     * file is mapped and no ancestor process has a firm answer. */
    bool weak;
};

/* Narrows `span` to the times at which the answer is the same, also when there is none. */
bool jit_index_find(const struct jit_index *index, uint64_t address, uint64_t time,
                    struct jit_hit *hit, struct time_span *span);
