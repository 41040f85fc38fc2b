/*
 * The DWARF of an ELF image or of vmlinux. Its sections are inflated once and shared by all
 * handles, and dwz, .dwo and .dwp files are attached. All addresses here are link-time ones.
 */
#pragma once

#include "base/map.h"
#include "image/dwarf/die.h"
#include "image/image.h"

struct debug_info;

#if HAVE_DWARF
/*
 * libdw is not thread-safe, so a thread borrows a handle, and uses the DIEs that came from it only
 * until it returns it. A handle keeps what it has parsed, and its strings live as long as the
 * image. Borrowing does not fail.
 */
struct debug_handle;

struct debug_handle *debug_info_borrow(struct debug_info *info);
void debug_handle_return(struct debug_handle *handle);

Dwarf *debug_handle_dwarf(struct debug_handle *handle);

/* The DW_TAG_subprogram whose code holds `address`; not a function inlined there. */
bool debug_handle_find_function(struct debug_handle *handle, uint64_t address, Dwarf_Die *function);

/* The addresses at which a line table has a row. */
struct row_starts {
    struct map words; /* from an address / 64 to a bit for each of those addresses */
};

static inline bool row_starts_has(const struct row_starts *starts, uint64_t address)
{
    const uint64_t *word = map_find(&starts->words, address / 64);
    return word && *word >> address % 64 & 1;
}

/* Those of the unit whose code holds `address`. NULL if it has none. */
const struct row_starts *debug_handle_row_starts(struct debug_handle *handle, uint64_t address);

/* For walking all units: the full unit for a skeleton if it can be found, else `unit` itself. */
Dwarf_Die debug_handle_full_unit(struct debug_handle *handle, Dwarf_Die *unit);

/* The name of a function, type or variable with its namespaces and classes, or NULL. */
const char *debug_handle_qualified_name(struct debug_handle *handle, Dwarf_Die *die);
#endif
