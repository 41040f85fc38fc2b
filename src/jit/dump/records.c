#include "jit/dump/records.h"

#include "base/text.h"

enum jit_status jit_header_decode(struct bytes dump, struct jit_header *header)
{
    *header = (struct jit_header){0};
    if (!dump.size)
        return JIT_END;
    struct cursor cursor = cursor_make(dump.data, dump.size, false);
    uint32_t magic = cursor_u32(&cursor);
    header->swap = cursor.swap = magic == __builtin_bswap32(JIT_MAGIC);
    if (!cursor.failed && magic != JIT_MAGIC && !header->swap)
        return JIT_UNFRAMED;
    header->version = cursor_u32(&cursor);
    header->size = cursor_u32(&cursor);
    header->machine = cursor_u32(&cursor);
    header->padding = cursor_u32(&cursor);
    header->pid = cursor_u32(&cursor);
    header->time = cursor_u64(&cursor);
    header->flags = cursor_u64(&cursor);
    if (cursor.failed || header->size > dump.size)
        return JIT_CUT;
    return header->size < JIT_HEADER_SIZE ? JIT_UNFRAMED : JIT_OK;
}

static struct bytes take_bytes(struct cursor *cursor, uint64_t size)
{
    const uint8_t *data = cursor_take(cursor, size);
    return (struct bytes){.data = data, .size = data ? size : 0};
}

static void decode_load(struct cursor *body, struct jit_load *load)
{
    load->pid = cursor_u32(body);
    load->tid = cursor_u32(body);
    load->vma = cursor_u64(body);
    load->address = cursor_u64(body);
    load->size = cursor_u64(body);
    load->index = cursor_u64(body);
    load->name = cursor_string(body);
    load->tail = take_bytes(body, cursor_left(body));
    load->code = (struct bytes){0};
    if (load->size && load->size <= load->tail.size)
        load->code = (struct bytes){.data = load->tail.data + load->tail.size - load->size,
                                    .size = load->size};
}

static void decode_move(struct cursor *body, struct jit_move *move)
{
    move->pid = cursor_u32(body);
    move->tid = cursor_u32(body);
    move->vma = cursor_u64(body);
    move->old_address = cursor_u64(body);
    move->new_address = cursor_u64(body);
    move->size = cursor_u64(body);
    move->index = cursor_u64(body);
}

static void decode_debug_info(struct cursor *body, struct jit_debug_info *info)
{
    info->address = cursor_u64(body);
    info->count = cursor_u64(body);
    info->entries = cursor_slice(body, cursor_left(body));
}

static void decode_unwinding_info(struct cursor *body, struct jit_unwinding_info *info)
{
    uint64_t size = cursor_u64(body);
    info->header_size = cursor_u64(body);
    info->mapped_size = cursor_u64(body);
    info->data = take_bytes(body, size);
    body->failed |= info->header_size > size;
}

static void decode_inline_info(struct cursor *body, struct jit_inline_info *info)
{
    info->address = cursor_u64(body);
    info->frame_count = cursor_u32(body);
    info->range_count = cursor_u32(body);
    uint32_t strings_size = cursor_u32(body);
    cursor_u32(body);
    info->frames = cursor_slice(body, (uint64_t)info->frame_count * 4 * sizeof(uint32_t));
    info->ranges = cursor_slice(body, (uint64_t)info->range_count * 2 * sizeof(uint32_t));
    info->strings = cursor_slice(body, strings_size);
}

enum jit_status jit_record_decode(struct bytes rest, bool swap, struct jit_record *record)
{
    struct cursor cursor = cursor_make(rest.data, rest.size, swap);
    record->id = cursor_u32(&cursor);
    record->size = cursor_u32(&cursor);
    record->time = cursor_u64(&cursor);
    if (cursor.failed)
        return rest.size ? JIT_CUT : JIT_END;
    if (record->size < JIT_PREFIX_SIZE)
        return JIT_UNFRAMED;
    struct cursor body = record->body = cursor_slice(&cursor, record->size - JIT_PREFIX_SIZE);
    if (body.failed)
        return JIT_CUT;
    switch (record->id) {
    case JIT_LOAD:
        decode_load(&body, &record->load);
        break;
    case JIT_MOVE:
        decode_move(&body, &record->move);
        break;
    case JIT_DEBUG_INFO:
        decode_debug_info(&body, &record->debug_info);
        break;
    case JIT_UNWINDING_INFO:
        decode_unwinding_info(&body, &record->unwinding_info);
        break;
    case JIT_INLINE_INFO:
        decode_inline_info(&body, &record->inline_info);
        break;
    case JIT_UNLOAD:
        record->unload.address = cursor_u64(&body);
        record->unload.size = cursor_u64(&body);
        break;
    case JIT_NOTE:
        record->note = cursor_string(&body);
        break;
    default:
        break;
    }
    return body.failed ? JIT_MALFORMED : JIT_OK;
}

enum { MAX_PADDING = 7 };

static bool is_plausible_line(const struct jit_debug_info *info, uint64_t address, uint32_t line)
{
    enum { MAX_BEFORE = 1 << 12, MAX_AFTER = 1 << 26, MAX_LINE = 1 << 24 };
    return address - info->address + MAX_BEFORE < MAX_AFTER && line < MAX_LINE;
}

bool jit_is_clean_text(struct bytes name)
{
    const char *text = (const char *)name.data;
    size_t at = text_plain_prefix(text);
    while (at < name.size && text[at]) {
        struct text_char next = text_next(text + at);
        if (!next.printable)
            return false;
        at += next.size;
    }
    return at == name.size;
}

/* Whether what `rest` holds can follow an entry: another entry, or after the last one padding. */
static bool can_follow(const struct jit_debug_info *info, struct cursor rest, bool last)
{
    if (last)
        return cursor_left(&rest) <= MAX_PADDING;
    uint64_t address = cursor_u64(&rest);
    return is_plausible_line(info, address, cursor_u32(&rest)) && !rest.failed;
}

/*
 * `junk` says that the name's first bytes may be overwritten, so a NUL among them ends it only if a
 * valid entry follows. After the `last` entry there is only padding, so that test is too weak
 * there, and a name that repeats the `previous` one is taken whole.
 */
static struct bytes take_name(const struct jit_debug_info *info, struct cursor *cursor, bool junk,
                              bool last, struct bytes previous)
{
    size_t start = cursor->at;
    if (junk && last && previous.size && previous.size < cursor_left(cursor) &&
        memcmp(cursor->start + start, previous.data, previous.size + 1) == 0)
        return (struct bytes){.data = cursor_take(cursor, previous.size + 1),
                              .size = previous.size};
    do
        cursor_string(cursor);
    while (junk && !cursor->failed && cursor->at - start <= JIT_V8_JUNK &&
           !can_follow(info, *cursor, last));
    return (struct bytes){.data = cursor->start + start,
                          .size = cursor->failed ? 0 : cursor->at - start - 1};
}

/* False if the entries do not fit. `*plausible` says whether they also look like entries. */
static bool walk_lines(const struct jit_debug_info *info, bool junk, struct jit_lines *lines,
                       bool *plausible)
{
    struct cursor cursor = info->entries;
    struct jit_line line = {.file = "", .name = {.data = (const uint8_t *)"", .size = 0}};
    lines->count = 0;
    *plausible = true;
    for (uint64_t left = info->count; left > 0; left--) {
        line.address = cursor_u64(&cursor);
        line.line = cursor_u32(&cursor);
        line.discriminator = cursor_u32(&cursor);
        struct bytes name = take_name(info, &cursor, junk, left == 1, line.name);
        if (cursor.failed)
            return *plausible = false;
        bool same = (name.size == 1 && name.data[0] == 0xff) ||
                    (name.size == line.name.size && !memcmp(name.data, line.name.data, name.size));
        if (!same) {
            line.name = name;
            line.file = !junk || jit_is_clean_text(name) ? (const char *)name.data : NULL;
        }
        *plausible &= is_plausible_line(info, line.address, line.line);
        vec_push(lines, line);
    }
    /* Only zeros are taken for longer padding. */
    if (!can_follow(info, cursor, true))
        while (cursor_left(&cursor))
            *plausible &= cursor_u8(&cursor) == 0;
    return true;
}

enum jit_lines_status jit_lines_decode(const struct jit_debug_info *info, struct jit_lines *lines)
{
    bool plausible;
    bool fits = walk_lines(info, false, lines, &plausible);
    if (plausible)
        return JIT_LINES_WHOLE;
    if (walk_lines(info, true, lines, &plausible) && plausible)
        return JIT_LINES_RECOVERED;
    if (fits && walk_lines(info, false, lines, &plausible))
        return JIT_LINES_WHOLE;
    lines->count = 0;
    return JIT_LINES_DAMAGED;
}

/* An .eh_frame starts with a CIE: a length, and an id of zero. A header starts with its version. */
static bool starts_with_cie(struct bytes data)
{
    struct cursor cursor = cursor_make(data.data, data.size, false);
    uint32_t length = cursor_u32(&cursor);
    return cursor_u32(&cursor) == 0 && length && length <= data.size && !cursor.failed;
}

/* ORC's header has no table, only the address of the frames; an early version wrote half of it. */
static bool read_absolute_address(struct bytes header, bool swap, uint64_t near, uint64_t *address)
{
    enum { ABSOLUTE = 0x00, UNSIGNED_8 = 0x04, SIGNED_8 = 0x0c };
    struct cursor cursor = cursor_make(header.data, header.size, swap);
    const uint8_t *start = cursor_take(&cursor, 4);
    if (!start || (start[1] != ABSOLUTE && start[1] != UNSIGNED_8 && start[1] != SIGNED_8))
        return false;
    uint64_t value = cursor_left(&cursor) >= sizeof value
                         ? cursor_u64(&cursor)
                         : near + (uint64_t)(int32_t)(cursor_u32(&cursor) - (uint32_t)near);
    if (!cursor.failed)
        *address = value;
    return !cursor.failed;
}

struct jit_unwind_data jit_unwind_data_split(const struct jit_unwinding_info *info, bool swap,
                                             uint64_t address, uint64_t size)
{
    const uint8_t *data = info->data.data;
    size_t header_size = info->header_size;
    size_t frames_size = info->data.size - header_size;
    bool header_first = header_size && frames_size && data[0] == 1 && !starts_with_cie(info->data);
    size_t frames_at = header_first ? header_size : 0;
    size_t header_at = header_first ? 0 : frames_size;
    uint64_t after_code = address + ALIGN_UP(size, 8);
    struct jit_unwind_data split = {.frames = {.data = data + frames_at, .size = frames_size},
                                    .header = {.data = data + header_at, .size = header_size},
                                    .frames_address = after_code + frames_at,
                                    .header_address = after_code + header_at,
                                    .header_first = header_first};
    split.absolute =
        frames_size && read_absolute_address(split.header, swap, address, &split.frames_address);
    return split;
}
