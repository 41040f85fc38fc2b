/*
 * The addresses in one address space's generated code that were sampled. A runtime may describe
 * code after it has run, so each address is looked up again when the JIT index learns more about
 * it. The entries that are found are embedded in the recording, once each.
 */
#pragma once

#include "record/output/segment.h"

struct sampled_address {
    uint64_t address;
    struct time_span times; /* of its first and last sample */
    bool needs_lookup;
    uint64_t lookup_from; /* That look-up must cover the samples from this time on. */
    /* A dump had reported a load before each of its samples, so only a later load can matter. */
    bool has_exact_names;
    uint32_t previous_in_page; /* an index plus 1, or 0 */
};

/* A zeroed one is empty. */
struct sampled_addresses {
    VEC(struct sampled_address) all;
    struct map by_address, last_in_page; /* to an index plus 1 */
    struct u32s to_look_up;              /* the indexes of those with `needs_lookup` */
    size_t entries_seen[JIT_LAYER_COUNT];
};

void sampled_addresses_deinit(struct sampled_addresses *sampled);

/* True if the address is new. */
bool sampled_addresses_add(struct sampled_addresses *sampled, uint64_t address, uint64_t time);

/* Embeds the entries of the space's index that name the addresses, unless that was done before. */
void sampled_addresses_embed(struct sampled_addresses *sampled, const struct address_space *space,
                             struct segment *segment);

/* A dump's line bias is known for certain only at its end, so it is embedded once more. */
void jit_embed_line_bias(struct image *image, struct segment *segment);
