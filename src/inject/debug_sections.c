#include "inject/debug_sections.h"

#include "base/interner.h"

enum { DWARF_VERSION = 4, ADDRESS_SIZE = 8, LANGUAGE_C = 2 };
enum { TAG_COMPILE_UNIT = 0x11, TAG_INLINED_SUBROUTINE = 0x1d, TAG_SUBPROGRAM = 0x2e };
enum {
    AT_NAME = 0x03,
    AT_STMT_LIST = 0x10,
    AT_LOW_PC = 0x11,
    AT_HIGH_PC = 0x12,
    AT_LANGUAGE = 0x13,
    AT_CALL_FILE = 0x58,
    AT_CALL_LINE = 0x59,
};
enum {
    FORM_ADDR = 0x01,
    FORM_DATA4 = 0x06,
    FORM_STRING = 0x08,
    FORM_UDATA = 0x0f,
    FORM_SEC_OFFSET = 0x17,
};
enum { LINE_COPY = 1, LINE_ADVANCE_PC, LINE_ADVANCE_LINE, LINE_SET_FILE };
enum { LINE_END_SEQUENCE = 1, LINE_SET_ADDRESS };
enum { ABBREV_UNIT = 1, ABBREV_FUNCTION, ABBREV_INLINED };

/* Every entry has children, and starts with its name and its range. */
#define ABBREV(code, tag)                                                                          \
    code, tag, 1, AT_NAME, FORM_STRING, AT_LOW_PC, FORM_ADDR, AT_HIGH_PC, FORM_DATA4

/* clang-format off */
static const uint8_t ABBREVIATIONS[] = {
    ABBREV(ABBREV_UNIT, TAG_COMPILE_UNIT),
    AT_STMT_LIST, FORM_SEC_OFFSET, AT_LANGUAGE, FORM_UDATA, 0, 0,
    ABBREV(ABBREV_FUNCTION, TAG_SUBPROGRAM), 0, 0,
    ABBREV(ABBREV_INLINED, TAG_INLINED_SUBROUTINE),
    AT_CALL_FILE, FORM_UDATA, AT_CALL_LINE, FORM_UDATA, 0, 0,
    0,
};
/* clang-format on */

/* An inlined call whose entry has been begun. */
struct open_call {
    const struct jit_site *site;
    uint32_t start;
    size_t length_at;
};

struct builder {
    const struct jit_function *function;
    const struct jit_line_table *lines;
    uint64_t address;
    struct interner files;
    struct open_call calls[JIT_MAX_INLINE_DEPTH];
    size_t depth;
};

static uint32_t file_number(struct builder *builder, const char *file)
{
    file = file && *file ? file : "??";
    return 1 + interner_add(&builder->files, file, strlen(file));
}

static uint32_t row_end(const struct builder *builder, const struct jit_row *row)
{
    return row == vec_last(&builder->lines->rows) ? builder->function->size : row[1].offset;
}

static void write_line_program(struct builder *builder, struct out *out)
{
    out_bytes(out, (uint8_t[]){0, 1 + ADDRESS_SIZE, LINE_SET_ADDRESS}, 3);
    out_u64(out, builder->address);
    uint32_t offset = 0;
    int64_t line = 1;
    vec_for_each (row, &builder->lines->rows) {
        if (row->offset >= row_end(builder, row))
            continue;
        struct source_frame frame = {0};
        if (row->site != JIT_NO_SITE)
            frame = builder->lines->sites.items[row->site].frame;
        out_char(out, LINE_SET_FILE);
        out_uleb(out, file_number(builder, frame.file));
        out_char(out, LINE_ADVANCE_PC);
        out_uleb(out, row->offset - offset);
        out_char(out, LINE_ADVANCE_LINE);
        out_sleb(out, frame.line - line);
        out_char(out, LINE_COPY);
        offset = row->offset;
        line = frame.line;
    }
    out_char(out, LINE_ADVANCE_PC);
    out_uleb(out, builder->function->size - offset);
    out_bytes(out, (uint8_t[]){0, 1, LINE_END_SEQUENCE}, 3);
}

static void write_line_section(struct builder *builder, struct out *out)
{
    /* Instruction length, operations in one, is_stmt, line base and range, the first special
     * opcode, and how many operands each of the others has. Then come no directories. */
    static const uint8_t PARAMETERS[] = {1, 1, 1, 0, 1, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0};
    CLEANUP(out_deinit) struct out program = {0};
    write_line_program(builder, &program);

    CLEANUP(out_deinit) struct out header = {0};
    out_bytes(&header, PARAMETERS, sizeof PARAMETERS);
    for (uint32_t i = 0; i < interner_count(&builder->files); i++) {
        struct bytes file = interner_key(&builder->files, i);
        out_bytes(&header, file.data, file.size);
        out_u32(&header, 0); /* its NUL, directory, time and size */
    }
    out_char(&header, 0);

    out_u32(out, (uint32_t)(sizeof(uint16_t) + sizeof(uint32_t) + header.size + program.size));
    out_u16(out, DWARF_VERSION);
    out_u32(out, (uint32_t)header.size);
    out_bytes(out, header.data, header.size);
    out_bytes(out, program.data, program.size);
}

static void begin_entry(struct out *out, int abbreviation, const char *name, uint64_t address,
                        uint32_t size)
{
    out_uleb(out, (uint64_t)abbreviation);
    out_cstring(out, name ? name : "");
    out_u64(out, address);
    out_u32(out, size);
}

static void close_calls(struct builder *builder, struct out *out, size_t depth, uint32_t offset)
{
    while (builder->depth > depth) {
        const struct open_call *call = &builder->calls[--builder->depth];
        uint32_t length = offset - call->start;
        memcpy(out->data + call->length_at, &length, sizeof length);
        out_char(out, 0);
    }
}

static bool is_same_call(const struct jit_site *a, const struct jit_site *b)
{
    return a->caller == b->caller && str_equal(a->frame.function ?: "", b->frame.function ?: "");
}

/* Ends the calls that `row` is not part of, and begins those that it is. */
static void enter_row(struct builder *builder, struct out *out, const struct jit_row *row)
{
    const struct jit_site *sites = builder->lines->sites.items, *chain[JIT_MAX_INLINE_DEPTH];
    size_t count = 0;
    for (uint32_t site = row->site;
         site != JIT_NO_SITE && sites[site].caller != JIT_NO_SITE && count < ARRAY_SIZE(chain);
         site = sites[site].caller)
        chain[count++] = &sites[site];

    size_t shared = 0;
    while (shared < MIN(count, builder->depth) &&
           is_same_call(builder->calls[shared].site, chain[count - 1 - shared]))
        shared++;
    close_calls(builder, out, shared, row->offset);
    while (builder->depth < count) {
        const struct jit_site *site = chain[count - 1 - builder->depth];
        begin_entry(out, ABBREV_INLINED, site->frame.function, builder->address + row->offset, 0);
        builder->calls[builder->depth++] =
            (struct open_call){site, row->offset, out->size - sizeof(uint32_t)};
        out_uleb(out, file_number(builder, sites[site->caller].frame.file));
        out_uleb(out, sites[site->caller].frame.line);
    }
}

static void finish_unit(struct out *out)
{
    uint32_t length = (uint32_t)(out->size - sizeof length);
    memcpy(out->data, &length, sizeof length);
}

static void write_info_section(struct builder *builder, struct out *out)
{
    const struct jit_function *function = builder->function;
    out_u32(out, 0);
    out_u16(out, DWARF_VERSION);
    out_u32(out, 0); /* where its abbreviations are */
    out_char(out, ADDRESS_SIZE);
    begin_entry(out, ABBREV_UNIT, function->name.file ?: function->raw_name, builder->address,
                function->size);
    out_u32(out, 0); /* where its lines are */
    /* addr2line trusts the names of inlined functions only in a language without mangling. */
    out_uleb(out, LANGUAGE_C);
    begin_entry(out, ABBREV_FUNCTION, function->raw_name, builder->address, function->size);
    vec_for_each (row, &builder->lines->rows)
        if (row->offset < row_end(builder, row))
            enter_row(builder, out, row);
    close_calls(builder, out, 0, function->size);
    out_u16(out, 0); /* ends the function and the unit */
    finish_unit(out);
}

static void write_aranges_section(const struct builder *builder, struct out *out)
{
    enum { ARANGES_VERSION = 2, PADDING = 5 };
    out_u32(out, 0);
    out_u16(out, ARANGES_VERSION);
    out_u32(out, 0); /* where its unit is */
    out_char(out, ADDRESS_SIZE);
    out_repeat(out, 0, PADDING);
    out_u64(out, builder->address);
    out_u64(out, builder->function->size);
    out_repeat(out, 0, 2 * sizeof(uint64_t));
    finish_unit(out);
}

void debug_sections_build(struct debug_sections *sections, const struct jit_function *function,
                          const struct jit_line_table *lines, uint64_t address)
{
    *sections = (struct debug_sections){0};
    struct builder builder = {function, lines, address};
    out_bytes(&sections->abbrev, ABBREVIATIONS, sizeof ABBREVIATIONS);
    /* The line section lists the files, so it comes after all that name one. */
    write_info_section(&builder, &sections->info);
    write_line_section(&builder, &sections->line);
    write_aranges_section(&builder, &sections->aranges);
    interner_deinit(&builder.files);
}

void debug_sections_deinit(struct debug_sections *sections)
{
    out_deinit(&sections->line);
    out_deinit(&sections->info);
    out_deinit(&sections->abbrev);
    out_deinit(&sections->aranges);
}
