#include "datatype/code/linkage.h"

#include "image/binary.h"

static uint64_t read_word(struct image *image, uint64_t address)
{
    struct bytes data = image_data(image, address);
    struct cursor cursor = cursor_make(data.data, data.size, false);
    return cursor_u64(&cursor);
}

/* False unless the image itself defines the symbol. */
static bool read_symbol_value(const struct elf_file *elf, uint32_t table, uint64_t index,
                              uint64_t *value)
{
    if (table >= elf->sections.count)
        return false;
    struct cursor entries = elf_cursor(elf, elf->sections.items[table].contents);
    cursor_take_array(&entries, index, sizeof(Elf64_Sym));
    cursor_take(&entries, offsetof(Elf64_Sym, st_shndx));
    uint16_t section = cursor_u16(&entries);
    *value = cursor_u64(&entries);
    return section != SHN_UNDEF && !entries.failed;
}

static void add_relocations(struct linkage *linkage, const struct elf_file *elf,
                            const struct elf_section *table)
{
    const struct elf_section *got = elf_find_section(elf, ".got");
    struct cursor entries = elf_cursor(elf, table->contents);
    while (cursor_left(&entries) >= sizeof(Elf64_Rela)) {
        struct link_slot slot = {.address = cursor_u64(&entries), .name = ""};
        uint64_t info = cursor_u64(&entries), symbol = ELF64_R_SYM(info);
        slot.kind = linkage->arch->linking.relocation_kind(ELF64_R_TYPE(info));
        slot.is_constant = got && slot.address - got->address < got->size;
        if (symbol) {
            slot.name = elf_symbol_name(elf, table->link, symbol);
            if (!read_symbol_value(elf, table->link, symbol, &slot.value))
                slot.kind = LINK_FOREIGN;
        } else if (slot.kind == LINK_THREAD_MODULE) {
            slot.value = read_word(linkage->image, slot.address + sizeof(uint64_t));
        }
        slot.value += cursor_u64(&entries);
        vec_push(&linkage->slots, slot);
    }
}

static int compare_slots(const void *a, const void *b)
{
    return COMPARE(((const struct link_slot *)a)->address, ((const struct link_slot *)b)->address);
}

void linkage_init(struct linkage *linkage, struct image *image, const struct arch *arch)
{
    *linkage = (struct linkage){.image = image};
    struct binary *binary = image_binary(image);
    if (binary)
        arch = elf_arch(binary->elf);
    linkage->arch = arch && arch->decoder.decode ? arch : NULL;
    if (!binary || !linkage->arch)
        return;
    const struct elf_file *elf = binary->elf;
    linkage->fixed_addresses = elf->type == ET_EXEC;
    const struct elf_segment *block = elf_find_segment(elf, PT_TLS);
    if (block) {
        linkage->thread_block_address = block->address;
        linkage->thread_block_size = ALIGN_UP(block->memory_size, block->alignment ?: 1);
        linkage->thread_pointer =
            arch->linking.thread_pointer_offset(block->memory_size, block->alignment);
    }
    /* Damaged headers could list one table many times. */
    size_t bytes_left = elf->contents.size;
    vec_for_each (section, &elf->sections) {
        if (section->type != SHT_RELA || !(section->flags & SHF_ALLOC) ||
            section->contents.size > bytes_left)
            continue;
        bytes_left -= section->contents.size;
        add_relocations(linkage, elf, section);
    }
    vec_sort(&linkage->slots, compare_slots);
}

void linkage_deinit(struct linkage *linkage)
{
    vec_deinit(&linkage->slots);
}

const struct link_slot *linkage_find(const struct linkage *linkage, uint64_t address)
{
    struct link_slot key = {.address = address};
    return linkage->slots.count ? bsearch(&key, linkage->slots.items, linkage->slots.count,
                                          sizeof key, compare_slots)
                                : NULL;
}

uint64_t linkage_read_pointer(const struct linkage *linkage, uint64_t address)
{
    const struct link_slot *slot = linkage_find(linkage, address);
    if (!slot)
        return read_word(linkage->image, address);
    return slot->kind == LINK_ADDRESS ? slot->value : 0;
}
