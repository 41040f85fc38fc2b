/*
 * The bytes of a dump or a map: all of them in memory, or a file that its process still writes.
 * Such a file is never mapped, since it may be truncated. Its newest part stays in memory, and
 * the rest is read again when needed.
 */
#pragma once

#include "base/arena.h"
#include "base/out.h"

struct jit_input {
    struct bytes bytes; /* what is in memory: the file from offset `bytes_from` on */
    uint64_t bytes_from;
    bool is_mapped;
    int fd; /* -1 if `bytes` is all there is */
    struct out window;
    uint8_t head[64]; /* the file's first bytes, which change if it is written anew */
    size_t head_size;
    bool rewritten; /* The file was truncated, so only `bytes` is left of it. */
};

/* `contents` stay the caller's, and must outlive the input. */
struct jit_input jit_input_from_bytes(struct bytes contents);
/* Maps the file; `fd` stays the caller's. */
bool jit_input_map(int fd, const char *path, struct jit_input *input, struct error *error);
/* Takes over `fd`. */
struct jit_input jit_input_follow(int fd);
void jit_input_deinit(struct jit_input *input);

/* Reads some more, and may drop what lies well before `offset`. False if there is no more. */
bool jit_input_refill(struct jit_input *input, uint64_t offset);

/* Sets `rewritten` if the file no longer starts as it did. A refill looks only if it has grown. */
void jit_input_check_start(struct jit_input *input);

/* All that has been read from `offset` on, which is not before that of the last refill. */
static inline struct bytes jit_input_rest(const struct jit_input *input, uint64_t offset)
{
    size_t skipped = offset - input->bytes_from;
    return skipped < input->bytes.size ? (struct bytes){.data = input->bytes.data + skipped,
                                                        .size = input->bytes.size - skipped}
                                       : (struct bytes){0};
}

/* Bytes that were read before, which live as long as both `input` and `arena`. Empty if gone. */
struct bytes jit_input_fetch(const struct jit_input *input, uint64_t offset, size_t size,
                             struct arena *arena);
