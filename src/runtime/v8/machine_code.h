/* What the reader knows of the machine code in V8's binary. */
#pragma once

#include "image/binary.h"

/* The address in the first instruction of `function` that has one, or 0. Both are link-time. */
uint64_t v8_code_first_address(const struct elf_file *elf, uint64_t function);

/* Finds the offsets in the interpreter's entry code between which its frame is complete. */
bool v8_code_find_frame_span(struct bytes code, uint32_t *built, uint32_t *left);
