/* Turns what the JIT says into the bytes of records. No I/O. */
#pragma once

#include "buffer.h"
#include "jitdump.h"

/* Who writes, and when. */
struct record_origin {
    uint32_t pid, tid;
    uint64_t time;
};

void jitdump_encode_header(struct buffer *out, struct record_origin origin, bool uses_tsc);

/*
 * All of a function's records, up to the code bytes, which must follow. Gives 0, or a negated errno
 * value for a description that makes no sense.
 */
int jitdump_encode_function(struct buffer *out, struct record_origin origin,
                            const struct jitdump_function *function, uint64_t id, bool extensions);

void jitdump_encode_move(struct buffer *out, struct record_origin origin, uint64_t id,
                         uint64_t old_address, uint64_t new_address, uint64_t code_size);
void jitdump_encode_unload(struct buffer *out, uint64_t time, uint64_t address, uint64_t code_size);
void jitdump_encode_note(struct buffer *out, uint64_t time, const char *text);
void jitdump_encode_close(struct buffer *out, uint64_t time);
