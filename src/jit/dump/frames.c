#include "jit/dump/frames.h"

#include "unwind/cfi/entry.h"

/* The FDEs that start inside a range of code. */
struct matches {
    size_t count, others;
    uint64_t start, end;   /* of the code that the first one covers */
    uint64_t offset, size; /* of that FDE */
};

static struct matches find_matches(const struct cfi_source *source, uint64_t address, uint64_t size)
{
    struct matches matches = {0};
    for (uint64_t next = 0;;) {
        uint64_t offset = next;
        struct cfi_entry entry;
        enum cfi_parsed parsed = cfi_entry_parse(source, &next, &entry);
        if (parsed == CFI_PARSED_END)
            return matches;
        if (parsed != CFI_PARSED_FDE)
            continue;
        if (entry.start - address >= size)
            matches.others++;
        else if (!matches.count++)
            matches =
                (struct matches){1, matches.others, entry.start, entry.end, offset, next - offset};
    }
}

static bool describes(const struct cfi_source *source, struct jit_anchor anchor)
{
    struct matches matches = find_matches(source, anchor.address, anchor.size);
    return matches.count && matches.start == anchor.address;
}

/*
 * Producers disagree on where the frames would lie, and those that write the header first have no
 * rule at all. The right address makes an FDE start where the code does.
 */
static struct cfi_source locate_frames(const struct jit_unwind_data *data, struct jit_anchor anchor)
{
    enum { MAX_UNCOVERED = 16 };
    struct cfi_source source = {.frames = data->frames, .frames_address = data->frames_address};
    if (data->absolute || describes(&source, anchor))
        return source;

    struct cfi_source moved = source;
    struct matches first = find_matches(&source, 0, UINT64_MAX);
    moved.frames_address += anchor.address - first.start;
    bool fits = first.count && anchor.size - (first.end - first.start) < MAX_UNCOVERED;
    if (fits && describes(&moved, anchor))
        return moved;
    moved.frames_address = anchor.address + ALIGN_UP(anchor.size, 8);
    return describes(&moved, anchor) ? moved : source;
}

/* Copies one FDE of a batch behind its CIE, so that it keeps its address. False for 64-bit CFI. */
static bool extract_entry(const struct cfi_source *source, const struct matches *match,
                          struct arena *arena, struct jit_function *function)
{
    struct cursor cursor = cursor_make(source->frames.data, source->frames.size, false);
    cursor_seek(&cursor, match->offset);
    bool is_wide = cursor_u32(&cursor) == UINT32_MAX;
    uint64_t cie_offset = match->offset + 4 - cursor_u32(&cursor);
    cursor_seek(&cursor, cie_offset);
    uint64_t cie_size = 4 + (uint64_t)cursor_u32(&cursor);
    if (is_wide || !cursor_take(&cursor, cie_size - 4))
        return false;

    size_t size = cie_size + match->size + 4;
    uint8_t *frames = arena_calloc(arena, size, 1);
    memcpy(frames, source->frames.data + cie_offset, cie_size);
    memcpy(frames + cie_size, source->frames.data + match->offset, match->size);
    uint32_t distance_to_cie = (uint32_t)cie_size + 4;
    memcpy(frames + distance_to_cie, &distance_to_cie, sizeof distance_to_cie);
    function->frames = (struct bytes){.data = frames, .size = size};
    function->frames_address = source->frames_address + match->offset - cie_size;
    return true;
}

void jit_function_select_frames(struct jit_function *function,
                                const struct jit_unwinding_info *info, bool swap,
                                struct jit_anchor anchor, struct arena *arena)
{
    struct jit_unwind_data data = jit_unwind_data_split(info, swap, anchor.address, anchor.size);
    struct cfi_source source = locate_frames(&data, anchor);
    struct matches matches = find_matches(&source, function->address, function->size);
    bool is_anchor = function->address == anchor.address;
    if (!is_anchor && !(matches.count && matches.start == function->address))
        return;
    if (matches.count == 1 && matches.others && extract_entry(&source, &matches, arena, function))
        return;
    /* The anchor keeps even FDEs that do not cover it: they show that it has no frame pointer. */
    if (matches.count || matches.others) {
        function->frames =
            (struct bytes){.data = arena_copy(arena, data.frames.data, data.frames.size),
                           .size = data.frames.size};
        function->frames_address = source.frames_address;
    }
}
