/* The text of every code location, formatted once, so that a sample is mostly copying. */
#pragma once

#include "profile/profile.h"
#include "view/script/fields.h"

/* All that the text of a location depends on. */
struct location_style {
    uint32_t fields;
    bool in_stack; /* Whole lines; otherwise what follows the address on a sample's own line. */
    /* perf shows a return address less one if it unwound the stack itself. */
    bool unwound;
    bool full_source_path, demangle;
};

struct location_texts {
    struct location_style style;
    struct bytes *by_location;
    struct out *blocks;
    size_t block_count;
};

void location_texts_init(struct location_texts *texts, const struct profile *profile,
                         struct location_style style);
void location_texts_deinit(struct location_texts *texts);

/* The frame that ends a stack which did not reach its root. */
void script_write_cut_frame(struct out *out, uint32_t fields);
