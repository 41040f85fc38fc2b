/* Recognises CPython in a binary, and finds its version and its runtime state. */
#pragma once

#include "runtime/cpython/layout.h"
#include "runtime/reader/frame_reader.h"

struct cpython_build {
    struct runtime_build base;
    struct cpython_layout layout;
    uint64_t runtime; /* the link-time address of _PyRuntime */
};

/* See `inspect` in struct frame_reader. */
struct runtime_build *cpython_inspect(struct binary *binary);
void cpython_destroy_build(struct runtime_build *build);

static inline const struct cpython_build *cpython_build_of(const struct runtime_process *process)
{
    return CONTAINER_OF(process->build, const struct cpython_build, base);
}
