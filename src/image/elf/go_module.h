/* The record in which a Go program keeps the bounds of its parts: runtime.moduledata. */
#pragma once

#include "image/elf/elf_file.h"

/*
 * The address from which the offsets in a function table count, or 0 if it is not found. The other
 * two addresses are those of the table and of its names.
 */
uint64_t go_module_text_start(const struct elf_file *elf, uint64_t table, uint64_t names);
