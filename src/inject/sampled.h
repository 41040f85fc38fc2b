/* Finds the JIT functions that a recording's stacks pass through, and when each is needed. */
#pragma once

#include "base/interner.h"
#include "inject/runtime_code.h"
#include "process/unwinder.h"
#include "profile/input/recording.h"

/* A JIT function at one address. If the runtime moves it, it counts as another function. */
struct sampled_function {
    const struct arch *arch; /* NULL if we have no unwind rules for its CPU */
    struct image *image;
    uint32_t number; /* in the image */
    uint32_t pid;    /* the first that ran it */
    uint64_t address, size;
    struct map places; /* a set of (offset in it << 1 | was interrupted there) */

    /* Its ELF file. */
    char *path;
    struct build_id build_id;
    struct out unwind_data;   /* .eh_frame_hdr, then .eh_frame */
    uint64_t unwind_distance; /* from `address` to where that is */
    bool maps_unwind_data;
};

/* A sample with JIT code in its stack. */
struct jit_sample {
    uint64_t time;
    const uint8_t *record;
    uint32_t pid, tid;
    uint32_t functions; /* in `sets` */
};

struct sampled {
    VEC(struct sampled_function) functions;
    VEC(struct jit_sample) samples; /* by time */
    struct interner sets;           /* of u32 indexes into `functions` */
    struct runtime_code *runtime_code;
    bool has_raw_stacks;
};

void sampled_collect(struct sampled *sampled, struct recording *recording);
void sampled_deinit(struct sampled *sampled);

/* The rest of a stack that the recorder left to its reader, from its last frame on; or NULL. */
const struct unwind_result *sampled_finish_stack(const struct recording *recording,
                                                 struct unwinder *unwinder,
                                                 const struct perf_sample *sample);
