/*
 * One unit's line table. libdw sorts the rows of all sequences together, so those of functions
 * that the linker dropped, which lie at address 0 and up, mix with the real ones of a PIE. This
 * keeps the sequences apart, and stores no rows.
 */
#pragma once

#include "image/dwarf/sections.h"

#if HAVE_DWARF
struct line_file {
    const char *name; /* NULL for a number that stands for no file */
    uint64_t folder;
    const char *path; /* made when first asked for */
};

struct line_files {
    VEC_MEMBERS(struct line_file);
};

struct line_table {
    const char *unit_folder; /* or NULL */
    struct line_files folders, files;
    struct cursor program, operand_counts;
    uint8_t instruction_unit, line_range, first_special;
    int8_t line_base;
};

struct line_row {
    uint64_t file;
    uint32_t line;
    bool found;
};

/* `unit` is the skeleton if it is split. A missing or damaged table comes out with no rows. */
void line_table_init(struct line_table *table, const struct dwarf_sections *sections,
                     Dwarf_Die *unit);
void line_table_deinit(struct line_table *table);

/* Both skip the sequences that start below `lowest`. `addresses` rise; results start out zeroed. */
void line_table_find_rows(struct line_table *table, uint64_t lowest, const uint64_t *addresses,
                          size_t count, struct line_row *rows);
void line_table_find_starts(struct line_table *table, uint64_t lowest, struct row_starts *starts);

/* The path of a file, or NULL. Some files are known only after line_table_find_rows. */
const char *line_table_path(struct line_table *table, uint64_t file, struct arena *arena);
#endif
