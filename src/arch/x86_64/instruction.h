/* Decodes x86-64 instructions with Zydis. struct arch_decoder describes these functions. */
#pragma once

#include "arch/instruction.h"

#if HAVE_ZYDIS
struct instruction x86_64_decode(struct bytes code, uint64_t address);
void x86_64_format(struct bytes code, uint64_t address, enum syntax syntax, char *text);
#endif
