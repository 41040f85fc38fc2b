#include "runtime/cpython/frames.h"

/* From 3.12 each call of the loop starts its group with a placeholder frame on the C stack. */
enum { OWNER_OF_PLACEHOLDER = 3 };

/* From 3.14 the lowest bits of a reference are tags. */
#define REFERENCE_TAGS UINT64_C(3)

struct cframe {
    uint64_t top_frame, previous;
};

static const uint8_t *view(const struct cpython_frame_source *source, uint64_t address, size_t size)
{
    struct bytes stack = source->thread->stack;
    uint64_t offset = address - arch_regs_sp(&source->thread->regs);
    if (offset < stack.size && size <= stack.size - offset)
        return stack.data + offset;
    return address ? mirror_view(source->mirror, address, size) : NULL;
}

static bool is_full(const struct cpython_frames *frames)
{
    return frames->count >= STACK_MAX_DEPTH;
}

/* Reads the frame at `*address`, and moves on to its caller. */
static bool take_frame(const struct cpython_frame_source *source, uint64_t *address,
                       struct cpython_frame *frame)
{
    const struct cpython_layout *layout = source->layout;
    const uint8_t *bytes = view(source, *address, layout->frame_size);
    if (!bytes)
        return false;
    uint8_t mark = bytes[layout->frame_entry_mark];
    bool is_placeholder = layout->minor >= 12 && mark >= OWNER_OF_PLACEHOLDER;
    if (is_placeholder) {
        *frame = (struct cpython_frame){.ends_group = mark == OWNER_OF_PLACEHOLDER,
                                        .stack_address = *address};
    } else {
        *frame = (struct cpython_frame){
            .code = field_u64(bytes, layout->frame_code) & ~REFERENCE_TAGS,
            .position = field_u64(bytes, layout->frame_position),
            .ends_group = layout->minor < 11 || (layout->minor == 11 && mark)};
        if (layout->frame_bytecode_copy)
            frame->bytecode_copy = field_u32(bytes, layout->frame_bytecode_copy);
    }
    *address = field_u64(bytes, layout->frame_caller);
    return is_placeholder || frame->code;
}

/* Reads the group that starts at `*address`, and moves on to the next. */
static bool take_group(const struct cpython_frame_source *source, uint64_t *address,
                       struct cpython_frames *frames)
{
    struct cpython_frame frame = {0};
    while (!frame.ends_group && !is_full(frames)) {
        if (!take_frame(source, address, &frame))
            return false;
        vec_push(frames, frame);
    }
    return true;
}

static bool read_cframe(const struct cpython_frame_source *source, uint64_t address,
                        struct cframe *cframe)
{
    const struct cpython_layout *layout = source->layout;
    const uint8_t *bytes = view(source, address, layout->cframe_previous + sizeof cframe->previous);
    if (!bytes)
        return false;
    *cframe = (struct cframe){.top_frame = field_u64(bytes, layout->cframe_top_frame),
                              .previous = field_u64(bytes, layout->cframe_previous)};
    return true;
}

/*
 * Each group must lead to the top frame of the next _PyCFrame. The loop publishes its _PyCFrame a
 * few instructions before it fills that in, so an innermost one that fails has no group yet.
 */
static bool read_through_cframes(const struct cpython_frame_source *source, uint64_t address,
                                 struct cpython_frames *frames)
{
    struct cframe cframe, outer;
    if (!read_cframe(source, address, &cframe))
        return false;
    for (bool is_innermost = true; cframe.previous && !is_full(frames); is_innermost = false) {
        if (!cframe.top_frame && !is_innermost)
            break;
        if (!read_cframe(source, cframe.previous, &outer))
            return false;
        size_t start = frames->count;
        uint64_t next = cframe.top_frame;
        if (take_group(source, &next, frames) && (next == outer.top_frame || is_full(frames)))
            vec_last(frames)->stack_address = address;
        else if (is_innermost)
            frames->count = start;
        else
            return false;
        address = cframe.previous;
        cframe = outer;
    }
    return true;
}

bool cpython_read_frames(const struct cpython_frame_source *source, uint64_t thread_state,
                         struct cpython_frames *frames)
{
    const uint8_t *field = view(source, thread_state + source->layout->top_frame, sizeof(uint64_t));
    if (!field)
        return false;
    uint64_t top = field_u64(field, 0);
    if (source->layout->cframe_previous)
        return read_through_cframes(source, top, frames);
    while (top && !is_full(frames))
        if (!take_group(source, &top, frames))
            return false;
    return true;
}

static int compare_places(const void *a, const void *b)
{
    const struct cpython_frame *left = a, *right = b;
    return COMPARE(left->stack_address, right->stack_address) ?: COMPARE(left->order, right->order);
}

void cpython_merge_frames(struct cpython_frames *frames)
{
    uint64_t group_address = UINT64_MAX;
    for (size_t i = frames->count; i--;) {
        struct cpython_frame *frame = &frames->items[i];
        if (frame->ends_group)
            group_address = frame->stack_address;
        frame->stack_address = group_address;
        frame->order = (uint32_t)i;
    }
    vec_sort(frames, compare_places);
}
