#include "image/elf/plt.h"

#include "arch/x86_64/stubs.h"
#include "image/elf/elf_symbols.h"

const struct elf_section *plt_section_at(const struct elf_file *elf, uint64_t address)
{
    const struct elf_section *section = elf_code_section_at(elf, address);
    bool is_plt = section && section->contents.size &&
                  (str_equal(section->name, ".plt") || str_starts_with(section->name, ".plt.") ||
                   str_equal(section->name, ".iplt"));
    return is_plt ? section : NULL;
}

static size_t relocation_size(const struct elf_file *elf, const struct elf_section *table)
{
    return (elf->is_64 ? 8 : 4) * (table->type == SHT_RELA ? 3 : 2);
}

static bool read_target(const struct elf_file *elf, const struct elf_section *table, uint64_t index,
                        struct plt_target *target)
{
    struct cursor entry = elf_cursor(elf, table->contents);
    cursor_take_array(&entry, index, relocation_size(elf, table));
    elf_word(elf, &entry);
    uint64_t info = elf_word(elf, &entry);
    uint64_t addend = table->type == SHT_RELA ? elf_word(elf, &entry) : 0;
    uint64_t symbol = elf->is_64 ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
    target->name = symbol ? elf_symbol_name(elf, table->link, symbol) : "";
    target->resolver = symbol ? 0 : addend;
    return !entry.failed && (*target->name || target->resolver);
}

static bool find_by_slot(const struct elf_file *elf, uint64_t slot, struct plt_target *target)
{
    /* .rela.plt is the last of these tables, and much the shortest. */
    for (size_t i = elf->sections.count; i-- > 0;) {
        const struct elf_section *table = &elf->sections.items[i];
        if (table->type != SHT_RELA || !(table->flags & SHF_ALLOC))
            continue;
        struct cursor entries = elf_cursor(elf, table->contents);
        for (uint64_t index = 0; cursor_left(&entries); index++) {
            struct cursor entry = cursor_slice(&entries, relocation_size(elf, table));
            if (elf_word(elf, &entry) == slot)
                return read_target(elf, table, index, target);
        }
    }
    return false;
}

static bool find_on_x86_64(const struct elf_file *elf, const struct elf_section *section,
                           uint64_t offset, struct plt_target *target)
{
    struct plt_stub stub;
    if (!plt_stub_decode(section->contents, section->address, offset, &stub) || stub.is_header)
        return false;
    target->start = section->address + stub.start;
    target->size = stub.size;
    if (stub.slot)
        return find_by_slot(elf, stub.slot, target);
    const struct elf_section *table = elf_find_section(elf, ".rela.plt");
    return table && stub.relocation >= 0 &&
           read_target(elf, table, (uint64_t)stub.relocation, target);
}

/* On other CPUs, stubs follow the header in the order of their relocations. */
static bool find_by_position(const struct elf_file *elf, const struct elf_section *section,
                             uint64_t offset, struct plt_target *target)
{
    static const struct {
        uint16_t machine, header_size, stub_size;
    } layouts[] = {
        {EM_AARCH64, 32, 16}, {EM_RISCV, 32, 16}, {EM_386, 16, 16},
        {EM_ARM, 20, 12},     {EM_S390, 32, 32},
    };
    const struct elf_section *table = elf_find_section(elf, elf->is_64 ? ".rela.plt" : ".rel.plt");
    if (!table || !str_equal(section->name, ".plt"))
        return false;
    uint64_t count = table->size / relocation_size(elf, table);
    for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
        uint64_t header_size = layouts[i].header_size, size = layouts[i].stub_size;
        if (layouts[i].machine != elf->machine || offset < header_size ||
            section->size != header_size + count * size)
            continue;
        uint64_t index = (offset - header_size) / size;
        target->start = section->address + header_size + index * size;
        target->size = size;
        return read_target(elf, table, index, target);
    }
    return false;
}

bool plt_find_target(const struct elf_file *elf, uint64_t address, struct plt_target *target)
{
    const struct elf_section *section = plt_section_at(elf, address);
    if (!section)
        return false;
    uint64_t offset = address - section->address;
    return elf->machine == EM_X86_64 ? find_on_x86_64(elf, section, offset, target)
                                     : find_by_position(elf, section, offset, target);
}
