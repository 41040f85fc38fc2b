#include "runtime/reader/symbols.h"

bool runtime_find_export(const struct binary *binary, const char *name,
                         struct elf_named_symbol *symbol)
{
    return elf_find_export(binary->elf, name, symbol);
}

bool runtime_find_symbol(struct binary *binary, const char *name, struct elf_named_symbol *symbol)
{
    if (runtime_find_export(binary, name, symbol))
        return true;
    struct elf_symbol_cursor symbols =
        elf_symbols_from(binary_file_with(binary, ".symtab"), SHT_SYMTAB, 0);
    while (elf_next_symbol(&symbols, symbol))
        if (str_equal(symbol->name, name))
            return true;
    return false;
}

static void add_range(struct runtime_build *build, const struct elf_named_symbol *symbol)
{
    vec_push(&build->loop, (struct address_range){.start = symbol->address,
                                                  .end = symbol->address + symbol->size});
}

bool runtime_build_add_loop(struct runtime_build *build, struct binary *binary, const char *name)
{
    size_t known = build->loop.count, length = strlen(name);
    struct elf_named_symbol symbol;
    struct elf_symbol_cursor symbols =
        elf_symbols_from(binary_file_with(binary, ".symtab"), SHT_SYMTAB, 0);
    while (elf_next_symbol(&symbols, &symbol))
        if (strncmp(symbol.name, name, length) == 0 &&
            (!symbol.name[length] || symbol.name[length] == '.'))
            add_range(build, &symbol);
    if (build->loop.count == known && runtime_find_export(binary, name, &symbol))
        add_range(build, &symbol);
    return build->loop.count > known;
}
