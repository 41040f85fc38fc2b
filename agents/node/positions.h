/*
 * The source lines and inlined functions of optimized code. V8's events give positions without the
 * script that they are in, which is wrong for a function inlined from another file. So they are
 * read from the code object.
 */
#pragma once

#include "functions.h"
#include "jitdump.h"

struct positions {
    struct jitdump_line *lines;
    struct jitdump_range *ranges;
    size_t count; /* of both */
    struct jitdump_frame *frames;
    size_t frame_count;
    bool has_inlining;
};

struct optimized_code {
    const void *isolate;
    v8_value shared_info;
    uint64_t address;
    size_t size;
};

/* False if anything is not as expected. The strings belong to `functions`. */
bool positions_read(struct positions *positions, const struct heap_layout *layout,
                    const struct functions *functions, const struct optimized_code *code);
void positions_deinit(struct positions *positions);
