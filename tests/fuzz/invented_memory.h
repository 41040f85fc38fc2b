/*
 * The memory of a process, from a fuzzer's input. That has 64-bit numbers and bytes:
 *
 *   count     of the patches
 *   patches   address and word: the memory has these while `is_patched` is set
 *   pieces    address, size and bytes; the rest of a page that holds one reads as zeros
 */
#pragma once

#include "runtime/reader/function_table.h"

enum { PAGE = 4096, MAX_PATCHES = 8, MAX_PIECES = 512 };

struct piece {
    uint64_t address;
    struct bytes bytes;
};

struct pieces {
    VEC_MEMBERS(struct piece);
};

struct invented_memory {
    struct pieces pieces, patches;
    bool is_patched;
};

/* True if one of the pieces starts or continues in the page of `address`. */
static inline bool overlay(const struct pieces *pieces, uint64_t address, uint8_t *buffer,
                           size_t size)
{
    bool is_mapped = false;
    vec_for_each (piece, pieces) {
        uint64_t into_piece = address - piece->address, into_buffer = piece->address - address;
        if (into_piece < piece->bytes.size)
            memcpy(buffer, piece->bytes.data + into_piece,
                   MIN(size, piece->bytes.size - into_piece));
        else if (into_buffer < size)
            memcpy(buffer + into_buffer, piece->bytes.data,
                   MIN(size - into_buffer, piece->bytes.size));
        is_mapped |= address / PAGE - piece->address / PAGE <=
                     (piece->address % PAGE + piece->bytes.size) / PAGE;
    }
    return is_mapped;
}

static inline bool read_invented(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct invented_memory *memory = context;
    memset(buffer, 0, size);
    bool is_mapped = overlay(&memory->pieces, address, buffer, size);
    if (memory->is_patched)
        overlay(&memory->patches, address, buffer, size);
    return is_mapped;
}

static inline void take_piece(struct cursor *input, struct pieces *pieces, bool is_word)
{
    uint64_t address = cursor_u64(input), size = is_word ? sizeof address : cursor_u64(input);
    const uint8_t *data = cursor_take(input, size);
    if (data)
        vec_push(pieces, (struct piece){.address = address, .bytes = {.data = data, .size = size}});
}

static inline struct invented_memory take_memory(struct cursor *input)
{
    struct invented_memory memory = {0};
    for (uint64_t count = cursor_u64(input) % MAX_PATCHES; count; count--)
        take_piece(input, &memory.patches, true);
    while (cursor_left(input) && memory.pieces.count < MAX_PIECES)
        take_piece(input, &memory.pieces, false);
    return memory;
}

static inline void invented_memory_deinit(struct invented_memory *memory)
{
    vec_deinit(&memory->pieces);
    vec_deinit(&memory->patches);
}

/* Every function that reaches a stack must be one that can be written to a file. */
static inline void check_functions(struct function_table *functions, const struct stack *mixed)
{
    struct runtime_function function;
    for (const struct stack_frame *frame = mixed->frames; frame < mixed->frames + mixed->depth;
         frame++)
        if (frame->kind == FRAME_RUNTIME &&
            !runtime_function_decode(
                function_table_encoded(functions, runtime_frame_function(frame)), &function, NULL))
            abort();
}
