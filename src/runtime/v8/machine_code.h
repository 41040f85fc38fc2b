/* What the reader knows of V8's registers, and of the machine code in its binary. */
#pragma once

#include "image/binary.h"

/* The DWARF numbers of the registers in which V8 passes these. */
extern const unsigned V8_REG_FUNCTION, V8_REG_BYTECODE_OFFSET;

/* The address in the first instruction of `function` that has one, or 0. Both are link-time. */
uint64_t v8_code_first_address(const struct elf_file *elf, uint64_t function);

/* Finds the offsets in the interpreter's entry code between which its frame is complete. */
bool v8_code_find_frame_span(struct bytes code, uint32_t *built, uint32_t *left);
