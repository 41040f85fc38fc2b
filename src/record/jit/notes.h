/* The addresses of one address space's generated code that were sampled, and their embedding. */
#pragma once

#include "perfdata/write/writer.h"
#include "process/timeline.h"

struct jit_note {
    uint64_t address;
    struct time_span sampled;
    uint64_t unvisited_from; /* From this time on the index is yet to be asked, if `waiting`. */
    bool waiting;
    bool certain; /* A load had been reported for all the times at which it was sampled. */
    uint32_t previous_in_page; /* an index plus 1, or 0 */
};

/* A zeroed one is empty. */
struct jit_notes {
    VEC(struct jit_note) notes;
    struct map by_address, last_in_page; /* to an index plus 1 */
    struct u32s waiting;
    struct map embedded_entries, embedded_functions;
};

void jit_notes_deinit(struct jit_notes *notes);

/* True if the address is new. */
bool jit_notes_add(struct jit_notes *notes, uint64_t address, uint64_t time);

/* The index has a new entry, which may change what the addresses in its range were. */
void jit_notes_revisit(struct jit_notes *notes, const struct range_entry *entry, bool timed);

/* Embeds the entries of the space's index that decide the noted addresses, if not done before. */
void jit_notes_embed(struct jit_notes *notes, const struct address_space *space,
                     struct perf_writer *writer);

/* A dump's line bias is known for certain only at its end, so it is embedded once more. */
void jit_embed_line_bias(struct image *image, struct perf_writer *writer);
