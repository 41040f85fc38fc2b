/*
 * One address space's JIT code: (address, time) to function. It is consulted before the mappings.
 * Jitdumps and perf maps both fill it. Any threads may search while none adds.
 */
#pragma once

#include "jit/image.h"

enum jit_layer {
    JIT_TIMED,     /* from jitdumps: the latest load at the time wins */
    JIT_UNTIMED,   /* from perf maps, which fill in what the dumps lack: a later line wins */
    JIT_UNCLOCKED, /* from jitdumps on another clock: an address with two functions has none */
    JIT_LAYER_COUNT,
};

/*
 * A perf map has no times, but the recorder sees when a line comes. In the layer JIT_UNTIMED, a
 * time from this on is such a time, and the line replaces earlier ones only from then on.
 */
#define JIT_FIRST_MAP_TIME (UINT64_C(1) << 32)

/*
 * A zeroed index is empty. An entry's owner is the image, and its value the function's number. In
 * the layers without times, its time only gives the order; but see JIT_FIRST_MAP_TIME.
 */
struct jit_index {
    struct range_history layers[JIT_LAYER_COUNT];
    uint64_t unclocked_since; /* the load time that is assumed for JIT_UNCLOCKED */
};

void jit_index_deinit(struct jit_index *index);

/* From `time` on, this range holds this function. */
struct jit_placement {
    struct image *image;
    uint32_t function; /* JIT_NO_FUNCTION: the range is empty */
    uint64_t address;
    uint32_t size;
    uint64_t time;
    bool leaves;  /* The function moves away from the range, if it is still there. */
    uint32_t pid; /* as the dump has it, if that is not the dump's own; else 0 */
};

/* In a layer without times, a time of 0 means: after all that the layer holds. */
void jit_index_place(struct jit_index *index, enum jit_layer layer,
                     const struct jit_placement *placement);

struct jit_hit {
    struct image *image;
    uint64_t offset; /* of the address, in the image */
    uint64_t time;   /* of the load: a real file mapped there later hides the function */
    /* From a perf map, or a load reported after the time asked for. It counts only where no real
     * file is mapped and no ancestor process has an exact answer. */
    bool tentative;
};

/* Narrows `span` to the times at which the answer is the same, also when there is none. */
bool jit_index_find(const struct jit_index *index, uint64_t address, uint64_t time,
                    struct jit_hit *hit, struct time_span *span);

/*
 * Visits the entries that decide what jit_index_find gives for `address` at `times`, so that an
 * index with only those gives the same. True if none of the answers is tentative or missing.
 */
typedef void jit_visitor(void *context, enum jit_layer layer, const struct range_entry *entry);
bool jit_index_visit(const struct jit_index *index, uint64_t address, struct time_span times,
                     jit_visitor *visitor, void *context);
