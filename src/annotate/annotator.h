/* Makes the annotations of a profile's functions. */
#pragma once

#include "annotate/annotation.h"

struct annotator_options {
    uint32_t event;
    enum syntax syntax;
    bool correct_skid;
    bool types;
    /* A sample also counts for the interpreted function on whose behalf its code runs. */
    bool counts_interpreted;
    bool no_source;         /* Source files are not read. */
    const char *source_dir; /* Where to look first for them, or NULL. */
};

/* Keeps what the functions of a profile share. For one thread at a time. */
struct annotator;

/* Fails if this build, or the recording's CPU, rules out disassembly. */
struct annotator *annotator_create(const struct profile *profile,
                                   const struct annotator_options *options, struct error *error);
void annotator_destroy(struct annotator *annotator);

struct annotator_symbol {
    uint32_t symbol; /* into the profile's symbols; a JIT function has one for each compilation */
    struct cost cost;
};

/* The named or located symbols that have samples of the event, hottest first. */
const struct annotator_symbol *annotator_symbols(const struct annotator *annotator, size_t *count);

/* For any of the profile's symbols. Destroy the result before the annotator. */
struct annotation *annotation_create(struct annotator *annotator, uint32_t symbol);
void annotation_destroy(struct annotation *annotation);
