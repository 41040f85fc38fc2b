#include "image/elf_symbols.h"

struct elf_symbol {
    uint32_t name;
    uint8_t info;
    uint16_t section;
    uint64_t value, size;
};

static inline bool read_symbol(const struct elf_file *elf, struct cursor *table,
                               struct elf_symbol *symbol)
{
    *symbol = (struct elf_symbol){.name = cursor_u32(table)};
    if (!elf->is_64) {
        symbol->value = cursor_u32(table);
        symbol->size = cursor_u32(table);
    }
    symbol->info = cursor_u8(table);
    cursor_u8(table);
    symbol->section = cursor_u16(table);
    if (elf->is_64) {
        symbol->value = cursor_u64(table);
        symbol->size = cursor_u64(table);
    }
    return !table->failed;
}

/* "$x" and the like mark the kind of bytes on Arm and RISC-V; ".L" is the compiler's own. */
static bool is_label(const char *name)
{
    return name[0] && name[0] != '$' && !str_starts_with(name, ".L");
}

static bool is_wanted(const struct elf_symbol *symbol, const struct elf_section *section,
                      const char *name, enum elf_symbol_class wanted)
{
    int type = ELF64_ST_TYPE(symbol->info);
    if (wanted == ELF_VARIABLES)
        return type == STT_OBJECT && symbol->size;
    if (wanted == ELF_INDIRECT_FUNCTIONS)
        return type == STT_GNU_IFUNC;
    if (type == STT_NOTYPE)
        return section->flags & SHF_EXECINSTR && is_label(name);
    return type == STT_FUNC || type == STT_GNU_IFUNC ||
           (type == STT_OBJECT && section->flags & SHF_EXECINSTR);
}

static uint32_t alias_rank(const struct elf_symbol *symbol)
{
    int binding = ELF64_ST_BIND(symbol->info);
    uint32_t by_binding = binding == STB_WEAK ? 0 : binding == STB_LOCAL ? 1 : 2;
    return by_binding + (ELF64_ST_TYPE(symbol->info) == STT_NOTYPE ? 0 : 3);
}

void elf_offer_symbols(const struct elf_file *elf, uint32_t type, enum elf_symbol_class wanted,
                       struct symbol_match *match)
{
    const struct elf_section *table = elf_find_section_of_type(elf, type);
    if (!table)
        return;
    struct bytes names = elf_linked_strings(elf, table);
    struct cursor entries = elf_cursor(elf, table->contents);
    for (struct elf_symbol symbol; read_symbol(elf, &entries, &symbol);) {
        if (!symbol.name || symbol.name >= names.size || symbol.section == SHN_UNDEF ||
            symbol.section >= MIN(elf->sections.count, (size_t)SHN_LORESERVE))
            continue;
        const struct elf_section *section = &elf->sections.items[symbol.section];
        const char *name = elf_string(names, symbol.name);
        if (!is_wanted(&symbol, section, name, wanted))
            continue;
        bool is_thumb = elf->machine == EM_ARM && ELF64_ST_TYPE(symbol.info) == STT_FUNC;
        struct symbol_candidate candidate = {
            .name = name,
            .start = symbol.value & ~(uint64_t)is_thumb,
            .size = symbol.size,
            .rank = alias_rank(&symbol),
        };
        /* The dynamic table leaves out local functions, so its next symbol may be far off. */
        if (type == SHT_SYMTAB && candidate.start >= section->address)
            candidate.limit = section->address + section->size;
        symbol_match_offer(match, &candidate);
    }
}

const char *elf_symbol_name(const struct elf_file *elf, uint32_t table_index, uint64_t index)
{
    if (table_index >= elf->sections.count)
        return "";
    const struct elf_section *table = &elf->sections.items[table_index];
    struct cursor entries = elf_cursor(elf, table->contents);
    struct elf_symbol symbol;
    cursor_take_array(&entries, index, elf->is_64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
    if (!read_symbol(elf, &entries, &symbol))
        return "";
    return elf_string(elf_linked_strings(elf, table), symbol.name);
}

bool elf_symbol_address(const struct elf_file *elf, const char *name, uint64_t *address)
{
    const struct elf_section *table = elf_find_section_of_type(elf, SHT_SYMTAB);
    if (!table)
        return false;
    struct bytes names = elf_linked_strings(elf, table);
    struct cursor entries = elf_cursor(elf, table->contents);
    for (struct elf_symbol symbol; read_symbol(elf, &entries, &symbol);) {
        if (symbol.section != SHN_UNDEF && str_equal(elf_string(names, symbol.name), name)) {
            *address = symbol.value;
            return true;
        }
    }
    return false;
}
