/* Following the references between DWARF types, and spelling a type as C would. */
#pragma once

#include "base/out.h"
#include "image/dwarf/dwarf.h"

#if HAVE_DWARF

/*
 * Moves `die` past typedefs and qualifiers; false if it is void. `alias` becomes the last typedef
 * on the way, or has a NULL `addr`.
 */
bool type_die_peel(Dwarf_Die *die, Dwarf_Die *alias);

/* The elements in one dimension of an array; 0 if that is not a constant. */
uint64_t subrange_die_count(Dwarf_Die *subrange);

/* With `plain`, one type has one spelling: a typedef is kept only for what has no other name. */
void type_die_write_name(Dwarf_Die *type, bool plain, struct out *out);

#endif
