/* What must be found across the units of an image: global variables and type definitions. */
#pragma once

#include "datatype/code/linkage.h"
#include "image/dwarf/dwarf.h"

struct debug_index;

#if HAVE_DWARF

/* Reads all units, on up to `jobs` threads. Any threads may then search it. */
struct debug_index *debug_index_create(struct debug_info *info, const struct linkage *linkage,
                                       unsigned jobs);
void debug_index_destroy(struct debug_index *index);

/*
 * The variable that starts closest below or at `address`, which for a thread-local one is an offset
 * in the image's block. The caller tells from its type whether it reaches that far.
 */
bool debug_index_find_global(const struct debug_index *index, struct debug_handle *handle,
                             uint64_t address, bool thread_local, Dwarf_Die *variable,
                             uint64_t *start);

/* False if no unit defines the type, or if units define it in different ways. */
bool debug_index_find_definition(const struct debug_index *index, struct debug_handle *handle,
                                 Dwarf_Die *declaration, Dwarf_Die *definition);

#endif
