/* Finds a runtime's variables and functions in its binary by name. Addresses are link-time. */
#pragma once

#include "image/elf/elf_lookup.h"
#include "runtime/reader/frame_reader.h"

/* Looks only among the exported symbols, through their hash table, so it is quick. */
bool runtime_find_export(const struct binary *binary, const char *name,
                         struct elf_named_symbol *symbol);

/* Also reads through the full symbol table, of the binary or of its debug file. */
bool runtime_find_symbol(struct binary *binary, const char *name, struct elf_named_symbol *symbol);

/*
 * Adds the function to the build's loop, with the parts and clones that the compiler made of it,
 * such as NAME.cold. In a stripped file its cold parts are found by following its jumps. False if
 * there is no such function.
 */
bool runtime_build_add_loop(struct runtime_build *build, struct binary *binary, const char *name);

/* Likewise for a function that has no symbol, and whose unwind data covers `address`. */
bool runtime_build_add_loop_at(struct runtime_build *build, struct binary *binary,
                               uint64_t address);
