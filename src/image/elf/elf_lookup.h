/* Finds ELF symbols by name. */
#pragma once

#include "image/elf/elf_symbols.h"

/* A symbol that the file defines and exports. This uses the file's hash table, so it is quick. */
bool elf_find_export(const struct elf_file *elf, const char *name, struct elf_named_symbol *symbol);
