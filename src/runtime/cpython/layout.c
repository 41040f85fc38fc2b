#include "runtime/cpython/layout.h"

#include "base/cursor.h"

enum { WORD = 8 };

/* Each version is the one before it with some changes. The offsets come from CPython's headers. */
bool cpython_layout_for_version(uint32_t minor, struct cpython_layout *layout)
{
    *layout = (struct cpython_layout){
        .minor = minor,
        .first_interpreter = 32,
        .first_thread = 8,
        .next_thread = 8,
        .pthread = 176,
        .top_frame = 24,
        .frame_caller = 24,
        .frame_code = 32,
        .frame_position = minor < 10 ? 104 : 96,
        .frame_size = 112,
        .object_type = 8,
        .object_length = 16,
        .type_name = 24,
        .type_flags = 168,
        .code_file = 104,
        .code_name = 112,
        .code_first_line = 40,
        .code_line_table = 120,
        .code_size = 128,
        .bytes_data = 32,
        .string_state = 32,
        .string_kind_shift = 2,
        .ascii_size = 48,
    };
    if (minor >= 11) {
        layout->first_interpreter = 40;
        layout->first_thread = 16;
        layout->pthread = 152;
        layout->native_thread_id = 160;
        layout->top_frame = 56;
        layout->cframe_top_frame = 8;
        layout->cframe_previous = 16;
        layout->frame_caller = 48;
        layout->frame_position = 56;
        layout->frame_entry_mark = 68;
        layout->frame_size = 72;
        layout->code_file = 112;
        layout->code_name = 128;
        layout->code_first_line = 72;
        layout->code_line_table = 136;
        layout->code_bytecode = 184;
        layout->code_size = 144;
    }
    if (minor >= 12) {
        layout->first_thread = 72;
        layout->pthread = 136;
        layout->native_thread_id = 144;
        layout->cframe_top_frame = 0;
        layout->cframe_previous = 8;
        layout->frame_caller = 8;
        layout->frame_code = 0;
        layout->frame_entry_mark = 70;
        layout->code_first_line = 68;
        layout->code_version = 92;
        layout->code_bytecode = 192;
        layout->ascii_size = 40;
    }
    return minor >= CPYTHON_OLDEST_MINOR && minor <= 12;
}

/* _Py_DebugOffsets is an array of words without names, and each version arranges it anew. */
enum { VERSION_WORD = 1, FREE_THREADED_WORD = 2, FIRST_DESCRIBED_MINOR = 13 };

#define MEMBER(name) offsetof(struct cpython_layout, name)

static const struct described_offset {
    size_t member;
    uint8_t words[CPYTHON_NEWEST_MINOR - FIRST_DESCRIBED_MINOR + 1]; /* 0 where it is absent */
    bool is_in_header; /* It is near the start of a struct whose start is read in one piece. */
} DESCRIBED_OFFSETS[] = {
    {MEMBER(first_interpreter), {5, 5}, false}, {MEMBER(next_interpreter), {8, 8}, false},
    {MEMBER(first_thread), {9, 9}, false},      {MEMBER(next_thread), {21, 24}, true},
    {MEMBER(top_frame), {23, 26}, true},        {MEMBER(pthread), {24, 27}, true},
    {MEMBER(native_thread_id), {25, 28}, true}, {MEMBER(frame_caller), {29, 32}, true},
    {MEMBER(frame_code), {30, 33}, true},       {MEMBER(frame_position), {31, 34}, true},
    {MEMBER(frame_entry_mark), {33, 36}, true}, {MEMBER(frame_bytecode_copy), {0, 38}, true},
    {MEMBER(code_file), {35, 40}, true},        {MEMBER(code_name), {37, 42}, true},
    {MEMBER(code_line_table), {38, 43}, true},  {MEMBER(code_first_line), {39, 44}, true},
    {MEMBER(code_bytecode), {43, 48}, true},    {MEMBER(code_bytecode_copies), {0, 49}, true},
    {MEMBER(object_type), {45, 51}, true},      {MEMBER(type_name), {47, 53}, true},
    {MEMBER(type_flags), {49, 55}, true},       {MEMBER(object_length), {65, 75}, true},
    {MEMBER(bytes_data), {66, 76}, true},       {MEMBER(string_state), {68, 78}, true},
    {MEMBER(ascii_size), {70, 80}, true},
};

static uint64_t word_at(struct cursor *table, size_t index)
{
    cursor_seek(table, index * WORD);
    return cursor_u64(table);
}

uint32_t cpython_debug_offsets_version(struct bytes runtime)
{
    struct cursor table = cursor_make(runtime.data, runtime.size, false);
    const uint8_t *cookie = cursor_take(&table, WORD);
    return cookie && !memcmp(cookie, "xdebugpy", WORD) ? (uint32_t)word_at(&table, VERSION_WORD)
                                                       : 0;
}

bool cpython_layout_from_debug_offsets(struct bytes runtime, struct cpython_layout *layout)
{
    /* co_version is not in the table. It is the sixth int after co_firstlineno. */
    enum { FIRST_LINE_TO_VERSION = 24, HEADER_LIMIT = 1024, STATE_LIMIT = 1 << 24 };

    uint32_t minor = cpython_debug_offsets_version(runtime) >> 16 & 0xff;
    if (minor < FIRST_DESCRIBED_MINOR || minor > CPYTHON_NEWEST_MINOR)
        return false;
    struct cursor table = cursor_make(runtime.data, runtime.size, false);
    *layout = (struct cpython_layout){.minor = minor};
    for (size_t i = 0; i < ARRAY_SIZE(DESCRIBED_OFFSETS); i++) {
        const struct described_offset *described = &DESCRIBED_OFFSETS[i];
        size_t index = described->words[minor - FIRST_DESCRIBED_MINOR];
        uint64_t offset = index ? word_at(&table, index) : 0;
        if (offset > (described->is_in_header ? HEADER_LIMIT : STATE_LIMIT))
            return false;
        *(uint32_t *)((char *)layout + described->member) = (uint32_t)offset;
    }
    layout->code_version = layout->code_first_line + FIRST_LINE_TO_VERSION;
    /* Free-threaded 3.14 gives a whole byte to the field before a string's kind. */
    layout->string_kind_shift = minor >= 14 && word_at(&table, FREE_THREADED_WORD) ? 8 : 2;

    const uint32_t in_frame[] = {layout->frame_caller, layout->frame_code, layout->frame_position,
                                 layout->frame_entry_mark, layout->frame_bytecode_copy};
    for (size_t i = 0; i < ARRAY_SIZE(in_frame); i++)
        layout->frame_size = MAX(layout->frame_size, in_frame[i] + WORD);
    const uint32_t in_code[] = {layout->object_type, layout->object_length,   layout->code_file,
                                layout->code_name,   layout->code_line_table, layout->code_version};
    for (size_t i = 0; i < ARRAY_SIZE(in_code); i++)
        layout->code_size = MAX(layout->code_size, in_code[i] + WORD);
    return !table.failed && layout->code_bytecode && layout->native_thread_id;
}
