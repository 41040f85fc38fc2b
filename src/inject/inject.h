/* Copies a recording so that stock perf can name its JIT code, from an ELF file for each function.
 */
#pragma once

#include "base/error.h"
#include "base/warnings.h"

struct inject_options {
    const char *input, *output; /* "-" is standard input or output */
    const char *folder;         /* for the ELF files; made if it is missing */
    const char *symfs;          /* or NULL */
    unsigned jobs;
};

/* Gives the number of ELF files written. */
bool inject_jit(const struct inject_options *options, struct warnings *warnings, size_t *file_count,
                struct error *error);
