/* The CFI interpreter: one row of the table that an entry's program describes. */
#pragma once

#include "unwind/cfi/entry.h"

enum cfi_how {
    CFI_SAME,
    CFI_UNDEFINED,
    CFI_AT_OFFSET,   /* saved at CFA + offset */
    CFI_IS_OFFSET,   /* equal to CFA + offset */
    CFI_IN_REGISTER, /* equal to reg + offset */
    CFI_AT_EXPRESSION,
    CFI_IS_EXPRESSION,
};

struct cfi_column {
    enum cfi_how how;
    uint32_t reg;
    int64_t offset;
    struct bytes expression;
};

struct cfi_row {
    struct cfi_column cfa; /* CFI_IN_REGISTER or CFI_IS_EXPRESSION */
    struct cfi_column columns[ARCH_MAX_REGS];
    bool is_signal_frame;
};

/* Runs the program of `entry` up to `address`. False if it is damaged. */
bool cfi_entry_find_row(const struct cfi_source *source, const struct cfi_entry *entry,
                        uint64_t address, struct cfi_row *row);
