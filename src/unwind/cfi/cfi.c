#include "unwind/cfi/cfi.h"

#include "base/search.h"
#include "base/vec.h"
#include "unwind/cfi/dwarf_codes.h"

struct index_row {
    uint64_t start;
    uint64_t offset;
};

struct cfi_table {
    struct cfi_source source;
    /* The header's sorted pairs of s32 (function, FDE), or else an index of our own. */
    const uint8_t *header_rows;
    size_t count;
    VEC(struct index_row) index;
};

static bool use_header(struct cfi_table *table)
{
    const struct cfi_source *source = &table->source;
    struct cursor cursor = cursor_make(source->header.data, source->header.size, false);
    uint8_t version = cursor_u8(&cursor);
    uint8_t frames_encoding = cursor_u8(&cursor);
    uint8_t count_encoding = cursor_u8(&cursor);
    uint8_t row_encoding = cursor_u8(&cursor);
    cfi_read_pointer(&cursor, frames_encoding, source->header_address);
    uint64_t count = cfi_read_pointer(&cursor, count_encoding, source->header_address);
    const uint8_t *rows = cursor_take_array(&cursor, count, 2 * sizeof(int32_t));
    if (!rows || !count || version != 1 || row_encoding != (PE_DATAREL | PE_SDATA4))
        return false;
    table->header_rows = rows;
    table->count = count;
    return true;
}

static int compare_rows(const void *a, const void *b)
{
    const struct index_row *left = a;
    const struct index_row *right = b;
    return left->start != right->start ? COMPARE(left->start, right->start)
                                       : COMPARE(left->offset, right->offset);
}

static void build_index(struct cfi_table *table)
{
    for (uint64_t next = 0;;) {
        uint64_t offset = next;
        struct cfi_entry entry;
        enum cfi_parsed parsed = cfi_entry_parse(&table->source, &next, &entry);
        if (parsed == CFI_PARSED_END)
            break;
        if (parsed == CFI_PARSED_FDE)
            vec_push(&table->index, (struct index_row){entry.start, offset});
    }
    vec_sort(&table->index, compare_rows);
    table->count = table->index.count;
}

struct cfi_table *cfi_table_create(const struct cfi_source *source)
{
    struct cfi_table *table = xcalloc(1, sizeof *table);
    table->source = *source;
    if (!use_header(table))
        build_index(table);
    return table;
}

void cfi_table_destroy(struct cfi_table *table)
{
    if (table)
        vec_deinit(&table->index);
    free(table);
}

static struct index_row row_at(const struct cfi_table *table, size_t position)
{
    if (!table->header_rows)
        return table->index.items[position];
    int32_t pair[2];
    memcpy(pair, table->header_rows + position * sizeof pair, sizeof pair);
    uint64_t base = table->source.header_address;
    return (struct index_row){base + (uint64_t)pair[0],
                              base + (uint64_t)pair[1] - table->source.frames_address};
}

bool cfi_table_find_entry(const struct cfi_table *table, uint64_t address, struct cfi_entry *entry)
{
    size_t low = COUNT_LEADING(i, table->count, row_at(table, i).start <= address);
    if (low == 0)
        return false;
    uint64_t offset = row_at(table, low - 1).offset;
    return cfi_entry_parse(&table->source, &offset, entry) == CFI_PARSED_FDE &&
           address >= entry->start && address < entry->end;
}

bool cfi_table_find_range(const struct cfi_table *table, uint64_t address, uint64_t *start,
                          uint64_t *end)
{
    struct cfi_entry entry;
    if (!cfi_table_find_entry(table, address, &entry))
        return false;
    *start = entry.start;
    *end = entry.end;
    return true;
}

bool cfi_table_find_row(const struct cfi_table *table, uint64_t address, struct cfi_row *row)
{
    struct cfi_entry entry;
    return cfi_table_find_entry(table, address, &entry) &&
           cfi_entry_find_row(&table->source, &entry, address, row);
}

static bool fits_rule(int64_t offset)
{
    return offset >= INT32_MIN && offset <= INT32_MAX;
}

static bool is_saved(const struct cfi_column *column)
{
    return column->how == CFI_AT_OFFSET && fits_rule(column->offset);
}

static enum unwind_kind simplest_kind(const struct arch_registers *regs, const struct cfi_row *row)
{
    const struct cfi_column *ip = &row->columns[regs->return_column];
    const struct cfi_column *fp = &row->columns[regs->fp];
    if (ip->how == CFI_UNDEFINED)
        return UNWIND_ROOT;
    if (row->cfa.how != CFI_IN_REGISTER)
        return row->is_signal_frame ? UNWIND_SIGNAL : UNWIND_CFI;
    bool is_plain = !row->is_signal_frame && fits_rule(row->cfa.offset) &&
                    (is_saved(ip) || (ip->how == CFI_SAME && regs->link != ARCH_NO_REG)) &&
                    row->columns[regs->sp].how == CFI_SAME && (fp->how == CFI_SAME || is_saved(fp));
    if (is_plain && row->cfa.reg == regs->sp)
        return UNWIND_SP;
    return is_plain && row->cfa.reg == regs->fp ? UNWIND_FP : UNWIND_CFI;
}

bool cfi_table_find_rule(const struct cfi_table *table, uint64_t address, struct unwind_rule *rule)
{
    struct cfi_row row;
    if (!cfi_table_find_row(table, address, &row))
        return false;
    const struct arch_registers *regs = &table->source.arch->regs;
    *rule =
        (struct unwind_rule){.kind = simplest_kind(regs, &row), .table = table, .address = address};
    if (rule->kind == UNWIND_SP || rule->kind == UNWIND_FP) {
        rule->cfa_offset = (int32_t)row.cfa.offset;
        rule->fp_saved = is_saved(&row.columns[regs->fp]);
        rule->fp_offset = (int32_t)row.columns[regs->fp].offset;
        rule->return_saved = is_saved(&row.columns[regs->return_column]);
        rule->return_offset = (int32_t)row.columns[regs->return_column].offset;
    }
    return true;
}

bool cfi_table_is_from_file(const struct cfi_table *table)
{
    return table->source.is_from_file;
}

bool cfi_rule_reads_below_sp(const struct unwind_rule *rule)
{
    struct cfi_row row;
    if (rule->kind != UNWIND_CFI || !cfi_table_find_row(rule->table, rule->address, &row) ||
        row.cfa.how != CFI_IS_EXPRESSION)
        return false;
    struct cursor expression = cursor_make(row.cfa.expression.data, row.cfa.expression.size, false);
    return cursor_u8(&expression) == OP_BREG0 + rule->table->source.arch->regs.sp &&
           cursor_sleb(&expression) < 0 && cursor_u8(&expression) == OP_DEREF;
}
