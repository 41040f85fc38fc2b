#include "image/rules/unwind_range.h"

#include "image/rules/binary_rules.h"
#include "unwind/cfi/cfi.h"

bool binary_find_unwind_range(struct binary *binary, uint64_t address, uint64_t *start,
                              uint64_t *end)
{
    const struct arch *arch = elf_arch(binary->elf);
    const struct cfi_table *table =
        arch ? binary_find_rule(binary, arch, address, true).table : NULL;
    return table && cfi_table_find_range(table, address, start, end);
}
