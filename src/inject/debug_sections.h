/* A JIT function's lines and inlined calls as DWARF 4. It needs no libdw. */
#pragma once

#include "base/out.h"
#include "jit/function.h"

struct debug_sections {
    struct out line, info, abbrev, aranges;
};

/* For code linked at `address`. */
void debug_sections_build(struct debug_sections *sections, const struct jit_function *function,
                          const struct jit_line_table *lines, uint64_t address);
void debug_sections_deinit(struct debug_sections *sections);
