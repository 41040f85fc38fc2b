/* Telling instructions by their bytes, which needs no disassembler. */
#pragma once

#include "base/util.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define PUSH_AND_SET_RBP "\x55\x48\x89\xe5"

enum { PUSH_RBP = 0x55, POP_RBP = 0x5d, RET = 0xc3, RET_N = 0xc2 };
enum { ENDBR64_SIZE = sizeof ENDBR64 - 1 };

static inline bool code_has_bytes(struct bytes code, size_t offset, const char *bytes, size_t size)
{
    return offset <= code.size && size <= code.size - offset &&
           memcmp(code.data + offset, bytes, size) == 0;
}

#define AT(code, offset, literal) code_has_bytes(code, offset, literal, sizeof(literal) - 1)

static inline bool code_moves_rsp_to_rbp(struct bytes code, size_t at)
{
    return AT(code, at, "\x48\x89\xe5") || AT(code, at, "\x48\x8b\xec");
}
