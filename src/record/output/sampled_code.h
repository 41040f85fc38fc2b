/* Keeps track of the code that has been in a stack, and embeds its names in the recording. */
#pragma once

#include "record/jit/capture.h"

struct sampled_code;

/* With `list_build_ids`, the sampled files also go into the recording's build id table. */
struct sampled_code *sampled_code_create(struct timeline *timeline, struct image_store *images,
                                         struct jit_capture *jit, bool list_build_ids);
void sampled_code_destroy(struct sampled_code *code);

/* Call when the timeline has got a mapping of that kind. They are cheap. */
void sampled_code_invalidate_user(struct sampled_code *code);
void sampled_code_invalidate_kernel(struct sampled_code *code);

/* Notes the sample's own address and those of `chain`. `space` may be NULL. */
void sampled_code_note_chain(struct sampled_code *code, struct address_space *space,
                             const struct perf_sample *sample, const unaligned_u64 *chain,
                             size_t chain_size);

/* For a stack that a reader will unwind: notes every word that could be a return address. */
void sampled_code_note_stack(struct sampled_code *code, struct address_space *space, uint64_t time,
                             struct bytes stack);

/* Embeds the names of native code that is new. JIT code is embedded by the capture. */
void sampled_code_embed(struct sampled_code *code, struct perf_writer *writer);
