/* The bounds of a function by its unwind entry, which a stripped file still has. */
#pragma once

#include "image/binary.h"

/*
 * The function, or the part of one, around `address`. All are link-time addresses. False if no
 * unwind entry covers it.
 */
bool binary_find_unwind_range(struct binary *binary, uint64_t address, uint64_t *start,
                              uint64_t *end);
