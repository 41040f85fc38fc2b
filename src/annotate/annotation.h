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
    VEC(struct annotation_instruction) instructions; /* by address; none if it is interpreted */
    VEC(struct annotation_line) lines;               /* those with code, by file and number */
    struct strings notes;  /* sentences on what is missing, such as source or code */
    const char *skid_note; /* a sentence on whether skid was corrected, or NULL */
    struct arena arena;
};

#define annotation_add_note(annotation, ...)                                                       \
    vec_push(&(annotation)->notes, arena_printf(&(annotation)->arena, __VA_ARGS__))
