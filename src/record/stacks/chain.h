/* From a sample's registers and copied stack to the call chain that is written for it. */
#pragma once

#include "process/unwinder.h"

enum chain_state {
    CHAIN_WHOLE,
    CHAIN_CUT,
    CHAIN_STALLED, /* Cut for now: it stops in generated code, for which a rule may yet come. */
};

struct chain_outcome {
    enum chain_state state;
    bool is_32_bit;
    bool ran_out_of_stack;
    const struct unwind_result *walk; /* NULL if there was none; lives until the unwinder's next */
};

/* Appends the kernel's frames and the user's, with the marks of perfdata/chain.h. */
struct chain_outcome chain_build(struct unwinder *unwinder, const struct address_space *space,
                                 const struct perf_sample *sample, struct u64s *chain);

/* Whether this is JIT code, or executable memory that no file backs. */
static inline bool place_is_generated(struct place place)
{
    return place.image && (place.image->kind == IMAGE_JIT || place.image->kind == IMAGE_ANONYMOUS);
}

/* Where the last frame of a walk lies. */
struct place chain_last_place(const struct unwind_result *walk, const struct address_space *space,
                              uint64_t time);
