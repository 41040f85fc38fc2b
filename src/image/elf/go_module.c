#include "image/elf/go_module.h"

/* The record's fields by their index in words. The first one points to the function table. */
enum { FIELD_NAMES = 1, FIELD_TEXT = 22 };

enum { MAX_CANDIDATES = 8 };

/* Gives the value that a pointer has at link time. In a PIE, only its relocation may hold that. */
static uint64_t read_pointer(const struct elf_file *elf, uint64_t address)
{
    struct cursor in_place = elf_cursor(elf, elf_bytes_at(elf, address));
    uint64_t value = elf_word(elf, &in_place);
    const struct elf_section *table = elf_find_section_of_type(elf, SHT_RELA);
    struct cursor entries = elf_cursor(elf, table ? table->contents : (struct bytes){0});
    while (!value && cursor_left(&entries)) {
        uint64_t place = elf_word(elf, &entries);
        elf_word(elf, &entries);
        uint64_t addend = elf_word(elf, &entries);
        value = place == address ? addend : 0;
    }
    return value;
}

static void find_pointers_to(const struct elf_file *elf, uint64_t target, struct u64s *places)
{
    const struct elf_section *data = elf_find_section(elf, ".go.module");
    if (!data)
        data = elf_find_section(elf, ".noptrdata");
    struct cursor words = elf_cursor(elf, data ? data->contents : (struct bytes){0});
    while (data && cursor_left(&words) && places->count < MAX_CANDIDATES) {
        uint64_t place = data->address + words.at;
        if (elf_word(elf, &words) == target)
            vec_push(places, place);
    }
    const struct elf_section *table = elf_find_section_of_type(elf, SHT_RELA);
    struct cursor entries = elf_cursor(elf, table ? table->contents : (struct bytes){0});
    while (cursor_left(&entries) && places->count < MAX_CANDIDATES) {
        uint64_t place = elf_word(elf, &entries);
        elf_word(elf, &entries);
        if (elf_word(elf, &entries) == target)
            vec_push(places, place);
    }
}

uint64_t go_module_text_start(const struct elf_file *elf, uint64_t table, uint64_t names)
{
    uint64_t word = elf->is_64 ? 8 : 4;
    AUTO_VEC struct u64s candidates = {0};
    find_pointers_to(elf, table, &candidates);
    vec_for_each (module, &candidates)
        if (read_pointer(elf, *module + FIELD_NAMES * word) == names)
            return read_pointer(elf, *module + FIELD_TEXT * word);
    return 0;
}
