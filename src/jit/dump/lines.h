/* The source lines of a dump, corrected where its producer gets them wrong. */
#pragma once

#include "base/interner.h"
#include "base/map.h"
#include "jit/dump/records.h"
#include "jit/function.h"

/*
 * Some producers add JIT_LINE_BIAS to the address of each line, and V8 overwrites the start of file
 * names. This gathers, over the whole dump, what is needed to undo both. A zeroed one is empty.
 */
struct jit_line_evidence {
    bool producer_adds_bias; /* by its header or its path */
    bool below_bias;         /* An entry lies where no biased one can. */
    bool past_end;           /* An entry lies where only a biased one can. */
    uint32_t start_at_bias;  /* how many tables start at exactly JIT_LINE_BIAS */
    /* The scripts in function names, and the only one that fits a damaged path, or NO_ID. */
    struct interner scripts;
    struct map script_by_intact_part;
    uint32_t last_script; /* The next function is most often from the same one. */
    struct jit_lines scratch;
};

void jit_line_evidence_deinit(struct jit_line_evidence *evidence);

/* Takes note of a debug record as it is read, and gives how far its entries reach, or 0. */
uint32_t jit_line_evidence_add_table(struct jit_line_evidence *evidence,
                                     const struct jit_debug_info *info);
/* Takes note of the load that such a record belongs to. */
void jit_line_evidence_add_load(struct jit_line_evidence *evidence, const struct jit_load *load,
                                uint32_t reach);
void jit_line_evidence_add_script(struct jit_line_evidence *evidence, const char *raw_name);

uint32_t jit_line_evidence_bias(const struct jit_line_evidence *evidence);

/* These fill an empty table with the rows as written, and give false for a damaged record. */
bool jit_line_table_from_debug_info(struct jit_line_table *table, const struct jit_debug_info *info,
                                    const char *raw_name, struct jit_line_evidence *evidence);
bool jit_line_table_from_inline_info(struct jit_line_table *table,
                                     const struct jit_inline_info *info);
