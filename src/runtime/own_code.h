/*
 * How to tell a runtime's own code from the program that it runs, for `--frames program`. Each list
 * holds shell patterns, as for fnmatch, and may be left out.
 */
#pragma once

#include "image/image.h"

#define PATTERNS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct runtime_own_code {
    /* The runtime's files besides its `file_stems`. All the code in these files is its own. */
    const char *const *files;

    /*
     * A runtime can also be linked into a program of any name. Such a file is recognised by one of
     * the `marker_functions`. In it, only unnamed code and the `functions` are the runtime's, so a
     * function of the program is not hidden for lack of knowledge.
     */
    const char *const *marker_functions, *const *functions;

    /* Generated code that is no function of the program, by its name, its tier or a test. */
    const char *const *stubs, *const *stub_tiers;
    bool (*is_stub)(const struct image_symbol *symbol);
    /* The source files of those parts of the runtime that are written in its own language. */
    const char *const *scripts;
    /* The raw names of generated code that only marks a frame of the interpreter. */
    const char *const *trampolines;

    /* The names of threads, and of native functions, that collect garbage or compile. */
    const char *const *collector_threads, *const *collector_functions;
    const char *const *compiler_threads, *const *compiler_functions;
};
