/* Finds V8's private variables in a binary. Addresses are link-time. */
#pragma once

#include "runtime/reader/symbols.h"

/*
 * The address of `variable`, or 0. A stripped binary has no symbol for it, but up to Node.js 23
 * exports `accessor`, a tiny function that starts by taking that address.
 */
uint64_t v8_find_variable(struct binary *binary, const char *variable, const char *accessor);

/* Reads `count` pointers that lie `stride` bytes apart, as the dynamic linker will leave them. */
void v8_read_linked_pointers(const struct elf_file *elf, uint64_t address, uint64_t *pointers,
                             size_t count, size_t stride);
