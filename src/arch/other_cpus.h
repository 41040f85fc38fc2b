/* The few facts about CPUs that also hold for those without a `struct arch`. */
#pragma once

#include "base/util.h"

/* For a CPU's name as uname gives it; EM_NONE if we do not know it. */
uint16_t arch_elf_machine_of(const char *name);

/* perf's name for the register with perf's `number`, or NULL. */
const char *arch_register_name(const char *name, unsigned number);

/* A procedure linkage table in which stubs of one size follow a header. */
struct plt_layout {
    uint16_t elf_machine, header_size, stub_size;
};

/* NULL if the CPU's tables are not known to be so regular. */
const struct plt_layout *arch_plt_layout(uint16_t elf_machine);
