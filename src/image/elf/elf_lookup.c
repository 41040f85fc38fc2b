#include "image/elf/elf_lookup.h"

static uint32_t gnu_hash(const char *name)
{
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (uint8_t)*name;
    return hash;
}

/*
 * The number of the first symbol in the name's bucket and the count of symbols there. The table has
 * four counts, a Bloom filter, the buckets, and a hash for each symbol, which is odd at a bucket's
 * end.
 */
static size_t find_bucket(const struct elf_file *elf, struct bytes contents, const char *name,
                          size_t *count)
{
    struct cursor table = elf_cursor(elf, contents);
    uint32_t buckets = cursor_u32(&table);
    uint32_t first_hashed = cursor_u32(&table);
    uint64_t filter_words = cursor_u32(&table);
    uint64_t buckets_at = 4 * sizeof(uint32_t) + filter_words * (elf->is_64 ? 8 : 4);
    cursor_seek(&table, buckets_at + sizeof(uint32_t) * (buckets ? gnu_hash(name) % buckets : 0));
    uint32_t first = cursor_u32(&table);
    *count = 0;
    if (!first || first < first_hashed)
        return 0;
    cursor_seek(&table, buckets_at + sizeof(uint32_t) * ((uint64_t)buckets + first - first_hashed));
    for (bool is_last = false; !is_last && !table.failed; ++*count)
        is_last = cursor_u32(&table) & 1;
    return first;
}

bool elf_find_export(const struct elf_file *elf, const char *name, struct elf_named_symbol *symbol)
{
    const struct elf_section *hashes = elf_find_section_of_type(elf, SHT_GNU_HASH);
    size_t count = SIZE_MAX;
    size_t first = hashes ? find_bucket(elf, hashes->contents, name, &count) : 0;
    struct elf_symbol_cursor symbols = elf_symbols_from(elf, SHT_DYNSYM, first);
    for (; count && elf_next_symbol(&symbols, symbol); count--)
        if (str_equal(symbol->name, name))
            return true;
    return false;
}
