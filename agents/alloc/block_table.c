#include "block_table.h"

#include <stddef.h>
#include <sys/mman.h>

bool block_table_init(struct block_table *table)
{
    size_t size = BLOCK_LEVELS * sizeof *table->levels;
    void *levels = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    table->levels = levels == MAP_FAILED ? NULL : levels;
    return table->levels;
}

bool block_table_add(struct block_table *table, const void *block, uint64_t number)
{
    uint16_t bucket = block_bucket(block);
    for (size_t level = 0; table->levels && level < BLOCK_LEVELS; level++) {
        struct block_slot *slot = &table->levels[level][bucket];
        uintptr_t empty = 0;
        if (atomic_compare_exchange_strong(&slot->address, &empty, (uintptr_t)block)) {
            slot->number = number;
            table->counts[bucket]++;
            for (size_t seen = table->levels_in_use; seen <= level;)
                atomic_compare_exchange_weak(&table->levels_in_use, &seen, level + 1);
            return true;
        }
    }
    return false;
}

/* Other threads may change the bucket meanwhile, so its count does not say where to stop. */
uint64_t block_table_remove(struct block_table *table, const void *block)
{
    if (!block || !block_table_may_have(table, block))
        return 0;
    uint16_t bucket = block_bucket(block);
    for (size_t level = 0; level < table->levels_in_use; level++) {
        struct block_slot *slot = &table->levels[level][bucket];
        if (slot->address == (uintptr_t)block) {
            uint64_t number = slot->number;
            slot->address = 0;
            table->counts[bucket]--;
            return number;
        }
    }
    return 0;
}
