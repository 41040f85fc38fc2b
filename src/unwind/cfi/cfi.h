/* Call frame information, from .eh_frame, .debug_frame or a JIT's unwind record. No I/O. */
#pragma once

#include "unwind/rule.h"

/* The bytes must outlive the table. Addresses are those that pc-relative fields assume. */
struct cfi_source {
    const struct arch *arch; /* may be NULL if only ranges will be asked for */
    struct bytes frames;
    uint64_t frames_address;
    bool is_debug_frame;
    struct bytes header; /* .eh_frame_hdr; without a usable one the frames are indexed */
    uint64_t header_address;
};

/* Never fails: what is damaged gives no rules. */
struct cfi_table *cfi_table_create(const struct cfi_source *source);
void cfi_table_destroy(struct cfi_table *table);

/* False if no entry covers `address`. Any threads may call these at once. */
bool cfi_table_find_rule(const struct cfi_table *table, uint64_t address, struct unwind_rule *rule);
bool cfi_table_find_range(const struct cfi_table *table, uint64_t address, uint64_t *start,
                          uint64_t *end);
