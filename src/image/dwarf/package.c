#include "image/dwarf/package.h"

#if HAVE_DWARF
enum { MAX_COLUMNS = 16, MAX_UNIT_STRINGS = 1 << 30 };

/* DWARF 5 numbers the sections differently from version 2, the GNU extension to DWARF 4. */
static enum dwarf_section section_of_column(uint32_t column, bool is_dwarf_5)
{
    switch (column) {
    case 1:
        return SECTION_INFO;
    case 3:
        return SECTION_ABBREV;
    case 4:
        return SECTION_LINE;
    case 5:
        return is_dwarf_5 ? SECTION_LOCLISTS : SECTION_LOC;
    case 6:
        return SECTION_STR_OFFSETS;
    case 8:
        return is_dwarf_5 ? SECTION_RNGLISTS : SECTION_COUNT;
    default:
        return SECTION_COUNT;
    }
}

/* Steps over the hash table, and gives the unit's row, counted from 1; or 0. */
static uint32_t find_row(struct cursor *index, uint64_t slot_count, uint64_t unit_id)
{
    struct cursor ids = cursor_slice(index, slot_count * 8);
    struct cursor rows = cursor_slice(index, slot_count * 4);
    while (cursor_left(&ids)) {
        uint32_t row = cursor_u32(&rows);
        if (cursor_u64(&ids) == unit_id)
            return row;
    }
    return 0;
}

static bool find_slices(const struct dwarf_sections *package, struct cursor index, uint64_t unit_id,
                        struct bytes slices[SECTION_COUNT], bool *is_dwarf_5)
{
    *is_dwarf_5 = cursor_u32(&index) != 2;
    uint64_t column_count = cursor_u32(&index), unit_count = cursor_u32(&index);
    uint32_t slot_count = cursor_u32(&index);
    uint32_t row = find_row(&index, slot_count, unit_id);
    if (!row || row > unit_count || column_count > MAX_COLUMNS)
        return false;
    uint64_t row_size = column_count * 4;
    struct cursor columns = cursor_slice(&index, row_size);
    struct cursor offsets = cursor_slice(&index, unit_count * row_size);
    struct cursor sizes = cursor_slice(&index, unit_count * row_size);
    cursor_take(&offsets, (row - 1) * row_size);
    cursor_take(&sizes, (row - 1) * row_size);
    while (cursor_left(&columns)) {
        enum dwarf_section section = section_of_column(cursor_u32(&columns), *is_dwarf_5);
        uint64_t offset = cursor_u32(&offsets), size = cursor_u32(&sizes);
        if (section == SECTION_COUNT || !size)
            continue;
        struct bytes whole = package->data[section].bytes;
        if (offset + size > whole.size)
            return false;
        slices[section] = (struct bytes){.data = whole.data + offset, .size = size};
    }
    return !index.failed;
}

/*
 * All units share one string table. It is too large to copy for each, so only the unit's strings
 * are taken.
 */
static void pick_strings(const struct dwarf_sections *package, struct bytes old_offsets,
                         bool is_dwarf_5, struct out *offsets, struct out *strings)
{
    struct cursor entries = elf_cursor(package->elf, old_offsets);
    const uint8_t *header = is_dwarf_5 ? cursor_take(&entries, 8) : NULL;
    if (header)
        out_bytes(offsets, header, 8);
    while (cursor_left(&entries) && strings->size < MAX_UNIT_STRINGS) {
        struct cursor all = elf_cursor(package->elf, package->data[SECTION_STR].bytes);
        cursor_seek(&all, cursor_u32(&entries));
        uint32_t offset = (uint32_t)strings->size;
        out_u32(offsets, entries.swap ? __builtin_bswap32(offset) : offset);
        out_cstring(strings, cursor_string(&all));
    }
}

bool dwarf_package_extract(const struct dwarf_sections *package, uint64_t unit_id, struct out *file)
{
    CLEANUP(section_data_deinit) struct section_data index = {0};
    struct bytes slices[SECTION_COUNT] = {0};
    bool is_dwarf_5;
    if (!section_data_load(&index, package->elf, ".debug_cu_index") ||
        !find_slices(package, elf_cursor(package->elf, index.bytes), unit_id, slices, &is_dwarf_5))
        return false;
    CLEANUP(out_deinit) struct out offsets = {0};
    CLEANUP(out_deinit) struct out strings = {0};
    pick_strings(package, slices[SECTION_STR_OFFSETS], is_dwarf_5, &offsets, &strings);
    slices[SECTION_STR_OFFSETS] =
        (struct bytes){.data = (uint8_t *)offsets.data, .size = offsets.size};
    slices[SECTION_STR] = (struct bytes){.data = (uint8_t *)strings.data, .size = strings.size};
    dwarf_sections_write(package, slices, file);
    return true;
}
#endif
