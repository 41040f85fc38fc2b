/* One function's instructions and source lines, each with its cost. All names are untrusted. */
#pragma once

#include "arch/instruction.h"
#include "profile/query/cost.h"

struct annotation_line {
    const char *file;
    uint32_t number;
    const char *text; /* without its line break; NULL if the source cannot be read */
    struct cost cost;
};

struct annotation_instruction {
    uint64_t address; /* link-time, or run-time for JIT code */
    const char *text; /* "" if the code is unavailable; then only sampled addresses are listed */
    struct cost cost;
    uint32_t line;              /* into `lines`: the innermost; NO_ID if unknown */
    struct source_stack source; /* with the functions inlined here */
    uint32_t jump;              /* the instruction that it jumps to, or NO_ID */
    bool is_jump_target;
    const char *target; /* the other function, or the global, that it names; or NULL */
    /* With `types`, if it accesses memory; else NULL. As in struct profile_access. */
    const char *type, *field;
    uint64_t offset;
    bool typed;
};

struct annotation {
    const char *name, *dso;
    const char *tier; /* of JIT code, or NULL */
    struct cost cost;
    VEC(struct annotation_instruction) instructions; /* by address */
    VEC(struct annotation_line) lines;               /* those with code, by file and number */
    struct strings notes;  /* sentences on what is missing, such as source or code */
    const char *skid_note; /* a sentence on whether skid was corrected */
    struct arena arena;
};

struct annotator_options {
    uint32_t event;
    enum syntax syntax;
    bool correct_skid;
    bool types;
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

/* The named symbols that have samples of the event, hottest first. */
const struct annotator_symbol *annotator_symbols(const struct annotator *annotator, size_t *count);

/* For any of the profile's symbols. Destroy the result before the annotator. */
struct annotation *annotation_create(struct annotator *annotator, uint32_t symbol);
void annotation_destroy(struct annotation *annotation);
