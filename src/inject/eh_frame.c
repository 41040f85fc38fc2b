#include "inject/eh_frame.h"

#include "jit/image.h"
#include "unwind/cfi/cfi.h"
#include "unwind/cfi/dwarf_codes.h"

enum { HEADER_SIZE = 12, HEADER_COUNT_AT = 8, HEADER_ROW_SIZE = 8, WORD = 8 };

/* The range of one FDE, from the function's start, and where its rules come from. */
struct piece {
    int64_t start, end;
    struct cfi_entry entry; /* the runtime's own, if the rule has a table */
    struct unwind_rule rule;
};

struct pieces {
    VEC_MEMBERS(struct piece);
};

static bool make_piece(const struct sampled_function *function, uint32_t distance, bool interrupted,
                       struct piece *piece)
{
    *piece = (struct piece){distance, (int64_t)distance + 1};
    piece->rule = image_find_rule(function->image, function->arch,
                                  jit_offset(function->number, distance), interrupted);
    const struct unwind_rule *rule = &piece->rule;
    if (!rule->table)
        return rule->kind != UNWIND_NONE && rule->kind != UNWIND_SIGNAL;
    if (!cfi_table_find_entry(rule->table, rule->address, &piece->entry))
        return false;
    piece->start = (int64_t)(distance + piece->entry.start - rule->address);
    piece->end = (int64_t)MIN(distance + (piece->entry.end - rule->address), function->size);
    return piece->start >= INT32_MIN / 2 && piece->start <= distance && piece->end > distance;
}

static void find_pieces(const struct sampled_function *function, struct pieces *pieces)
{
    AUTO_VEC struct u64s places = {0};
    struct map_slot pair;
    for (size_t at = 0; map_next(&function->places, &at, &pair);)
        vec_push(&places, pair.key);
    vec_sort(&places, u64s_compare);

    vec_for_each (place, &places) {
        int64_t covered = pieces->count ? vec_last(pieces)->end : INT64_MIN;
        uint32_t distance = (uint32_t)(*place >> 1);
        struct piece piece;
        if (distance >= covered && make_piece(function, distance, *place & 1, &piece) &&
            piece.start >= covered)
            vec_push(pieces, piece);
    }
}

static void write_saved_at(struct out *out, unsigned reg, int64_t offset)
{
    out_char(out, CFA_OFFSET_EXTENDED_SF);
    out_uleb(out, reg);
    out_sleb(out, offset / -WORD);
}

static void write_rule(struct out *out, const struct arch *arch, struct unwind_rule rule)
{
    const struct arch_frame *at_entry = &arch->frames.at_entry;
    if (rule.kind == UNWIND_CHAIN)
        rule = unwind_rule_from_frame(UNWIND_FP, &arch->frames.record);
    out_char(out, CFA_DEF_CFA);
    out_uleb(out, rule.kind == UNWIND_FP ? arch->regs.fp : arch->regs.sp);
    out_uleb(out, (uint32_t)rule.cfa_offset);
    if (rule.kind == UNWIND_ROOT) {
        out_char(out, CFA_UNDEFINED);
        out_uleb(out, arch->regs.return_column);
        return;
    }
    if (rule.return_saved || at_entry->return_saved)
        write_saved_at(out, arch->regs.return_column,
                       rule.return_saved ? rule.return_offset : at_entry->return_offset);
    if (rule.fp_saved)
        write_saved_at(out, arch->regs.fp, rule.fp_offset);
}

static void copy_program(struct out *out, const struct cursor *program)
{
    out_bytes(out, program->start + program->at, cursor_left(program));
}

static void patch_u32(struct out *out, size_t at, uint32_t value)
{
    memcpy(out->data + at, &value, sizeof value);
}

static void finish_entry(struct out *out, size_t start)
{
    out_repeat(out, CFA_NOP, ALIGN_UP(out->size, 4) - out->size);
    patch_u32(out, start, (uint32_t)(out->size - start - sizeof(uint32_t)));
}

static void write_cie(struct out *out, const struct arch *arch, const struct piece *piece)
{
    const struct cfi_entry *entry = piece->rule.table ? &piece->entry : NULL;
    size_t start = out->size;
    out_u64(out, 0); /* its length, and the 0 that makes it a CIE */
    out_char(out, 1);
    out_cstring(out, entry && entry->is_signal_frame ? "zRS" : "zR");
    out_uleb(out, entry ? entry->code_factor : 1);
    out_sleb(out, entry ? entry->data_factor : -WORD);
    out_char(out, (char)(entry ? entry->return_column : arch->regs.return_column));
    out_uleb(out, 1);
    out_char(out, PE_PCREL | PE_SDATA4);
    if (entry)
        copy_program(out, &entry->initial_program);
    finish_entry(out, start);
}

/* `code` is where the piece starts, counted from the start of `out`. */
static void write_fde(struct out *out, const struct arch *arch, const struct piece *piece,
                      size_t cie, int64_t code)
{
    size_t start = out->size;
    out_u32(out, 0);
    out_u32(out, (uint32_t)(out->size - cie));
    out_u32(out, (uint32_t)(code - (int64_t)out->size));
    out_u32(out, (uint32_t)(piece->end - piece->start));
    out_uleb(out, 0);
    if (piece->rule.table)
        copy_program(out, &piece->entry.program);
    else
        write_rule(out, arch, piece->rule);
    finish_entry(out, start);
}

void eh_frame_build(struct sampled_function *function)
{
    AUTO_VEC struct pieces pieces = {0};
    if (function->arch)
        find_pieces(function, &pieces);

    struct out *out = &function->unwind_data;
    out->size = 0;
    out_bytes(out, (uint8_t[]){1, PE_PCREL | PE_SDATA4, PE_UDATA4, PE_DATAREL | PE_SDATA4}, 4);
    out_u32(out, (uint32_t)(HEADER_SIZE + pieces.count * HEADER_ROW_SIZE - out->size));
    out_u32(out, (uint32_t)pieces.count);
    out_repeat(out, 0, pieces.count * HEADER_ROW_SIZE);

    size_t cie = 0;
    for (size_t i = 0; i < pieces.count; i++) {
        const struct piece *piece = &pieces.items[i];
        if (i == 0 || piece->rule.table || piece[-1].rule.table) {
            cie = out->size;
            write_cie(out, function->arch, piece);
        }
        int64_t code = piece->start - (int64_t)function->unwind_distance;
        patch_u32(out, HEADER_SIZE + i * HEADER_ROW_SIZE, (uint32_t)code);
        patch_u32(out, HEADER_SIZE + i * HEADER_ROW_SIZE + 4, (uint32_t)out->size);
        write_fde(out, function->arch, piece, cie, code);
    }
    out_u32(out, 0);
}

size_t eh_frame_header_size(const struct sampled_function *function)
{
    const uint8_t *header = (const uint8_t *)function->unwind_data.data;
    return HEADER_SIZE + (size_t)perf_load_u32(header + HEADER_COUNT_AT, false) * HEADER_ROW_SIZE;
}
