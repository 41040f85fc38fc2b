/* Which function a stub in a procedure linkage table calls. */
#pragma once

#include "image/elf/elf_file.h"

struct plt_target {
    uint64_t start, size; /* of the stub */
    const char *name;     /* "" if only `resolver` is known */
    uint64_t resolver;    /* the address of the indirect function that picks the target, or 0 */
};

/* .plt, .plt.sec, .plt.got or .iplt, if one of them holds `address`. */
const struct elf_section *plt_section_at(const struct elf_file *elf, uint64_t address);

bool plt_find_target(const struct elf_file *elf, uint64_t address, struct plt_target *target);
