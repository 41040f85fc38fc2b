/* Finds a producer's mistakes in a jitdump. Unlike the reader, it tolerates and repairs nothing. */
#pragma once

#include "jit/dump/records.h"

struct jit_finding {
    uint64_t offset; /* of the record */
    bool is_error;   /* Otherwise profilers cope, though they may show less than they could. */
    char *record;    /* its kind, and the function if known; like `text`, untrusted */
    char *text;
    uint64_t repeats; /* A warning is given once, for this many later records too. */
};

struct jit_findings {
    VEC_MEMBERS(struct jit_finding);
};

void jit_findings_deinit(struct jit_findings *findings);

/* Fills an empty list, in the order of the file. */
void jit_check(struct bytes dump, struct jit_findings *findings);

/* "LOAD" and so on, or NULL for an id that is not known. */
const char *jit_record_name(uint32_t id);
