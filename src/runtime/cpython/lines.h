/* The tables by which a code object maps its bytecode to lines, in their three formats. */
#pragma once

#include "base/vec.h"

/* Bytecode is counted in units of two bytes. A run starts where the one before it ends. */
struct cpython_line_run {
    uint32_t end;
    uint32_t line; /* 0 for code that belongs to no line */
};

struct cpython_lines {
    VEC(struct cpython_line_run) runs;
};

/* `lines` starts out empty. A damaged table gives what it has up to the damage. */
void cpython_lines_decode(struct cpython_lines *lines, uint32_t minor, struct bytes table,
                          uint32_t first_line);

/* 0 if the table has no line for that unit. */
uint32_t cpython_lines_find(const struct cpython_lines *lines, uint64_t unit);
