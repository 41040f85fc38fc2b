/* Call frame information, from .eh_frame, .debug_frame or a JIT's unwind record. No I/O. */
#pragma once

#include "unwind/cfi/row.h"
#include "unwind/rule.h"

/* This never fails. Damaged entries give no rules. */
struct cfi_table *cfi_table_create(const struct cfi_source *source);
void cfi_table_destroy(struct cfi_table *table);

bool cfi_table_is_from_file(const struct cfi_table *table);

/* Whether the rule finds the CFA in a word below sp, which is not in the copy of a stack. */
bool cfi_rule_reads_below_sp(const struct unwind_rule *rule);

/* False if no entry covers `address`. Any threads may call these at once. */
bool cfi_table_find_entry(const struct cfi_table *table, uint64_t address, struct cfi_entry *entry);
bool cfi_table_find_row(const struct cfi_table *table, uint64_t address, struct cfi_row *row);
bool cfi_table_find_rule(const struct cfi_table *table, uint64_t address, struct unwind_rule *rule);
bool cfi_table_find_range(const struct cfi_table *table, uint64_t address, uint64_t *start,
                          uint64_t *end);
