/*
 * The function table that the Go runtime needs for itself (.gopclntab), and that a stripped
 * program therefore keeps. This reads the layout of Go 1.18 and later.
 */
#pragma once

#include "image/elf/elf_file.h"
#include "image/image.h"

struct go_table;

/* NULL if the file has none. */
struct go_table *go_table_create(const struct elf_file *elf);
void go_table_destroy(struct go_table *table);

/* Without a name if no Go function holds the link-time `address`. */
struct image_symbol go_table_find_symbol(const struct go_table *table, uint64_t address);

bool go_table_find_rule(const struct go_table *table, uint64_t address, bool interrupted,
                        struct unwind_rule *rule);
