#include "runtime/php/frames.h"

/* The start of a zend_execute_data, which is the same in all versions. */
struct frame_header {
    uint64_t instruction, call, return_value, function, object;
    uint32_t flags, argument_count;
    uint64_t caller;
};

enum { CALL_TOP = 1 << 17, GENERATOR_FRAME = 56, GENERATOR_DELEGATE = 152 };

static bool read_header(struct mirror *mirror, uint64_t address, struct frame_header *header)
{
    const uint8_t *bytes = mirror_view(mirror, address, sizeof *header);
    if (bytes)
        memcpy(header, bytes, sizeof *header);
    return bytes;
}

static void add_frame(struct php_frames *frames, uint64_t address,
                      const struct frame_header *header, bool is_called_from_c)
{
    vec_push(frames, (struct php_frame){.address = address,
                                        .function = header->function,
                                        .instruction = header->instruction,
                                        .is_called_from_c = is_called_from_c});
}

static void reverse(struct php_frame *first, struct php_frame *last)
{
    for (; first < last; first++, last--) {
        struct php_frame frame = *first;
        *first = *last;
        *last = frame;
    }
}

/*
 * Generators that wait in `yield from` are not in the chain. One placeholder stands for them, which
 * belongs to the outermost, and each leads to the one that it waits for. They become callers of the
 * generator that runs, under the same native frame.
 */
static bool add_waiting_generators(struct mirror *mirror, uint64_t generator, size_t *steps,
                                   struct php_frames *frames)
{
    size_t start = frames->count;
    for (uint64_t delegate; *steps < STACK_MAX_DEPTH &&
                            (delegate = mirror_read_u64(mirror, generator + GENERATOR_DELEGATE));
         generator = delegate, ++*steps) {
        uint64_t address = mirror_read_u64(mirror, generator + GENERATOR_FRAME);
        struct frame_header header;
        if (!read_header(mirror, address, &header))
            return false;
        add_frame(frames, address, &header, false);
    }
    if (frames->count == start)
        return true;
    reverse(&frames->items[start], vec_last(frames));
    if (start) {
        vec_last(frames)->is_called_from_c = frames->items[start - 1].is_called_from_c;
        frames->items[start - 1].is_called_from_c = false;
    }
    return true;
}

bool php_read_frames(const struct php_layout *layout, struct mirror *mirror, uint64_t top,
                     struct php_frames *frames)
{
    struct frame_header header;
    size_t steps = 0;
    for (uint64_t address = top; address && steps++ < STACK_MAX_DEPTH; address = header.caller) {
        if (!read_header(mirror, address, &header) || header.caller == address)
            return false;
        /* Other frames without a function only separate C code from the PHP code that it calls. */
        if (header.function)
            add_frame(frames, address, &header, header.flags & CALL_TOP);
        else if (header.object + layout->placeholder == address &&
                 !add_waiting_generators(mirror, header.object, &steps, frames))
            return false;
    }
    return true;
}
