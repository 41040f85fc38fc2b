#include "encode.h"

#include <elf.h>
#include <errno.h>

enum { ID_LOAD, ID_MOVE, ID_DEBUG_INFO, ID_CLOSE, ID_UNWINDING_INFO };
enum { ID_INLINE_INFO = 0x484C0001, ID_UNLOAD, ID_NOTE }; /* the extensions */
enum { HEADER_MAGIC = 0x4A695444, HEADER_VERSION = 1, HEADER_SIZE = 40, HEADER_FLAG_TSC = 1 };

/* The offsets in unwind data have 32 bits and a sign. */
enum { MAX_FUNCTION_BYTES = 1 << 30 };

enum {
    EH_PE_UDATA4 = 0x03,
    EH_PE_PCREL_SDATA4 = 0x1B,
    EH_PE_DATAREL_SDATA4 = 0x3B,
    EH_DATA_ALIGNMENT = 0x78, /* -8 as a signed LEB128 */
    EH_FRAME_HEADER_SIZE = 20,
};

/* ENTRY_STATE: the return address's register, then the instructions that hold just after a call. */
#if defined(__x86_64__)
#define MACHINE EM_X86_64
#define ENTRY_STATE 16, /* def_cfa rsp+8 */ 0x0C, 7, 8, /* rip at cfa-8 */ 0x90, 1
#elif defined(__aarch64__)
#define MACHINE EM_AARCH64
#define ENTRY_STATE 30, /* def_cfa sp+0 */ 0x0C, 31, 0
#elif defined(__i386__)
#define MACHINE EM_386
#elif defined(__arm__)
#define MACHINE EM_ARM
#elif defined(__powerpc64__)
#define MACHINE EM_PPC64
#elif defined(__s390__)
#define MACHINE EM_S390
#elif defined(__riscv)
#define MACHINE EM_RISCV
#else
#define MACHINE EM_NONE
#endif

#ifdef ENTRY_STATE
static const bool knows_entry_state = true;
#else
static const bool knows_entry_state = false;
#define ENTRY_STATE 0
#endif

static size_t begin_record(struct buffer *out, uint32_t id, uint64_t time)
{
    size_t start = out->size;
    buffer_u32(out, id);
    buffer_u32(out, 0);
    buffer_u64(out, time);
    return start;
}

static void end_record(struct buffer *out, size_t start, size_t bytes_to_follow)
{
    buffer_set_u32(out, start + 4, out->size - start + bytes_to_follow);
}

void jitdump_encode_header(struct buffer *out, struct record_origin origin, bool uses_tsc)
{
    const uint32_t words[] = {HEADER_MAGIC, HEADER_VERSION, HEADER_SIZE, MACHINE, 0, origin.pid};
    buffer_add(out, words, sizeof words);
    buffer_u64(out, origin.time);
    buffer_u64(out, uses_tsc ? HEADER_FLAG_TSC : 0);
}

static void encode_line(struct buffer *out, uint64_t address, const struct jitdump_line *line)
{
    buffer_u64(out, address);
    buffer_u32(out, line->line);
    buffer_u32(out, line->column);
    /* To perf, an empty name ends the file table. */
    buffer_string(out, line->file && *line->file ? line->file : "??");
}

static void encode_lines(struct buffer *out, uint64_t time, const struct jitdump_function *function)
{
    /* perf takes the last entry for the end of the table, so the true last one needs a follower. */
    const struct jitdump_line *last = &function->lines[function->line_count - 1];
    bool needs_end = last->offset < function->code_size;
    size_t start = begin_record(out, ID_DEBUG_INFO, time);
    buffer_u64(out, function->address);
    buffer_u64(out, function->line_count + needs_end);
    for (const struct jitdump_line *line = function->lines; line <= last; line++)
        encode_line(out, function->address + line->offset, line);
    if (needs_end)
        encode_line(out, function->address + function->code_size, last);
    end_record(out, start, 0);
}

/* The frames of one function repeat a few names, so the recent ones are remembered by address. */
struct string_table {
    struct buffer bytes;
    struct recent_string {
        const char *text;
        uint32_t offset;
    } recent[61];
};

static uint32_t string_table_add(struct string_table *table, const char *text)
{
    text = text ? text : "";
    size_t slots = sizeof table->recent / sizeof table->recent[0];
    struct recent_string *recent = &table->recent[(uintptr_t)text % slots];
    if (recent->text != text) {
        *recent = (struct recent_string){text, table->bytes.size};
        buffer_string(&table->bytes, text);
    }
    return recent->offset;
}

static void encode_inlines(struct buffer *out, uint64_t time,
                           const struct jitdump_function *function)
{
    struct string_table strings = {0};
    size_t start = begin_record(out, ID_INLINE_INFO, time);
    buffer_u64(out, function->address);
    buffer_u32(out, function->frame_count);
    buffer_u32(out, function->range_count);
    size_t strings_size_at = out->size;
    buffer_u64(out, 0);
    for (size_t i = 0; i < function->frame_count; i++) {
        const struct jitdump_frame *frame = &function->frames[i];
        buffer_u32(out, string_table_add(&strings, frame->function));
        buffer_u32(out, string_table_add(&strings, frame->file));
        buffer_u32(out, frame->line);
        buffer_u32(out, frame->caller);
    }
    buffer_add(out, function->ranges, function->range_count * sizeof *function->ranges);
    buffer_add(out, strings.bytes.data, strings.bytes.size);
    buffer_set_u32(out, strings_size_at, strings.bytes.size);
    out->failed |= strings.bytes.failed;
    buffer_deinit(&strings.bytes);
    end_record(out, start, 0);
}

/* Pads a CIE or FDE with DW_CFA_nop, and fills in its length. */
static void end_frame_entry(struct buffer *out, size_t start)
{
    static const uint8_t nops[3];
    buffer_add(out, nops, -(out->size - start) % 4);
    buffer_set_u32(out, start, out->size - start - 4);
}

static void encode_cie(struct buffer *out)
{
    static const uint8_t state[] = {ENTRY_STATE};
    size_t start = out->size;
    buffer_u64(out, 0); /* the length, and the id that marks a CIE */
    buffer_u8(out, 1);
    buffer_string(out, "zR");
    const uint8_t fields[] = {1, EH_DATA_ALIGNMENT, state[0], 1, EH_PE_PCREL_SDATA4};
    buffer_add(out, fields, sizeof fields);
    buffer_add(out, state + 1, sizeof state - 1);
    end_frame_entry(out, start);
}

/* Readers place the data after the code, at the next multiple of 8: frames first, header last. */
static void encode_eh_frame(struct buffer *out, const struct jitdump_function *function)
{
    size_t cie = out->size;
    size_t code = cie - (function->code_size + 7) / 8 * 8;
    encode_cie(out);

    size_t fde = out->size;
    buffer_u32(out, 0);
    buffer_u32(out, out->size - cie);
    buffer_u32(out, code - out->size);
    buffer_u32(out, function->code_size);
    buffer_u8(out, 0); /* no augmentation data */
    buffer_add(out, function->cfi, function->cfi_size);
    end_frame_entry(out, fde);
    buffer_u32(out, 0);

    size_t header = out->size;
    const uint8_t encodings[] = {1, EH_PE_PCREL_SDATA4, EH_PE_UDATA4, EH_PE_DATAREL_SDATA4};
    buffer_add(out, encodings, sizeof encodings);
    buffer_u32(out, cie - out->size);
    buffer_u32(out, 1);
    buffer_u32(out, code - header);
    buffer_u32(out, fde - header);
}

static void encode_unwinding(struct buffer *out, uint64_t time,
                             const struct jitdump_function *function)
{
    struct buffer data = {0};
    encode_eh_frame(&data, function);
    size_t start = begin_record(out, ID_UNWINDING_INFO, time);
    buffer_u64(out, data.size);
    buffer_u64(out, EH_FRAME_HEADER_SIZE);
    buffer_u64(out, data.size); /* perf reads only as much as this says is mapped. */
    buffer_add(out, data.data, data.size);
    end_record(out, start, 0);
    out->failed |= data.failed;
    buffer_deinit(&data);
}

static bool lines_are_valid(const struct jitdump_function *function)
{
    if (function->line_count && !function->lines)
        return false;
    for (size_t i = 0; i < function->line_count; i++) {
        uint32_t offset = function->lines[i].offset;
        if (offset > function->code_size || (i && offset < function->lines[i - 1].offset))
            return false;
    }
    return true;
}

static bool inlines_are_valid(const struct jitdump_function *function)
{
    if ((function->frame_count && !function->frames) ||
        (function->range_count && !function->ranges))
        return false;
    for (size_t i = 0; i < function->frame_count; i++) {
        if (function->frames[i].caller != JITDUMP_NO_FRAME && function->frames[i].caller >= i)
            return false;
    }
    for (size_t i = 0; i < function->range_count; i++) {
        const struct jitdump_range *range = &function->ranges[i];
        if (range->offset > function->code_size || (i && range->offset < range[-1].offset) ||
            (range->frame != JITDUMP_NO_FRAME && range->frame >= function->frame_count))
            return false;
    }
    return true;
}

int jitdump_encode_function(struct buffer *out, struct record_origin origin,
                            const struct jitdump_function *function, uint64_t id, bool extensions)
{
    if (!function->name || !function->code_size ||
        function->address + function->code_size < function->address ||
        (function->cfi_size && !function->cfi) || !lines_are_valid(function) ||
        !inlines_are_valid(function))
        return -EINVAL;
    if (function->code_size > MAX_FUNCTION_BYTES || function->cfi_size > MAX_FUNCTION_BYTES)
        return -EOVERFLOW;
    if (function->cfi && !knows_entry_state)
        return -ENOTSUP;

    if (extensions && function->range_count)
        encode_inlines(out, origin.time, function);
    if (function->line_count)
        encode_lines(out, origin.time, function);
    if (function->cfi)
        encode_unwinding(out, origin.time, function);

    size_t start = begin_record(out, ID_LOAD, origin.time);
    buffer_u32(out, origin.pid);
    buffer_u32(out, origin.tid);
    const uint64_t fields[] = {function->address, function->address, function->code_size, id};
    buffer_add(out, fields, sizeof fields);
    buffer_string(out, function->name);
    end_record(out, start, function->code_size);
    return out->size > MAX_FUNCTION_BYTES ? -EOVERFLOW : 0;
}

void jitdump_encode_move(struct buffer *out, struct record_origin origin, uint64_t id,
                         uint64_t old_address, uint64_t new_address, uint64_t code_size)
{
    size_t start = begin_record(out, ID_MOVE, origin.time);
    buffer_u32(out, origin.pid);
    buffer_u32(out, origin.tid);
    const uint64_t fields[] = {new_address, old_address, new_address, code_size, id};
    buffer_add(out, fields, sizeof fields);
    end_record(out, start, 0);
}

void jitdump_encode_unload(struct buffer *out, uint64_t time, uint64_t address, uint64_t code_size)
{
    size_t start = begin_record(out, ID_UNLOAD, time);
    buffer_u64(out, address);
    buffer_u64(out, code_size);
    end_record(out, start, 0);
}

void jitdump_encode_note(struct buffer *out, uint64_t time, const char *text)
{
    size_t start = begin_record(out, ID_NOTE, time);
    buffer_string(out, text);
    end_record(out, start, 0);
}

void jitdump_encode_close(struct buffer *out, uint64_t time)
{
    end_record(out, begin_record(out, ID_CLOSE, time), 0);
}
