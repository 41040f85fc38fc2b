/*
 * The kernel's copy of a stack stops at the first page that has never been touched, such as one in
 * a large array that is partly used. Reading that page from outside maps the shared page of zeros
 * there. That costs the program no memory and changes nothing for it, and later copies are whole.
 */
#pragma once

#include "perfdata/records.h"

/* A zeroed one is ready. */
struct stack_holes {
    uint64_t tried[256]; /* hashes, so that a hole which cannot be closed costs little */
};

/* For a sample whose walk ran out of stack, although `wanted` bytes were asked for. */
void stack_holes_close(struct stack_holes *holes, const struct perf_sample *sample, size_t wanted);
