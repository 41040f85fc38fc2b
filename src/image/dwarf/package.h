/* DWARF packages (.dwp), which hold the .dwo files of all a program's units. */
#pragma once

#include "image/dwarf/sections.h"

#if HAVE_DWARF
/* Appends the .dwo file of the unit with this id. False if the package does not have it. */
bool dwarf_package_extract(const struct dwarf_sections *package, uint64_t unit_id,
                           struct out *file);
#endif
