#include "runtime/v8/variables.h"

enum { ACCESSOR_REACH = 24 };

/* The address in the first x86-64 instruction that has one, among the forms that compilers use. */
static uint64_t first_operand(const struct elf_file *elf, uint64_t function)
{
    struct bytes code = elf_bytes_at(elf, function);
    for (size_t at = 0; at < ACCESSOR_REACH && at + 8 <= code.size; at++) {
        const uint8_t *next = code.data + at;
        struct cursor operand = cursor_make(next, 8, false);
        /* lea or mov DISTANCE(%rip),%REG */
        if (next[0] == 0x48 && (next[1] == 0x8d || next[1] == 0x8b) && (next[2] & 0xc7) == 5) {
            cursor_seek(&operand, 3);
            return function + at + 7 + (uint64_t)(int32_t)cursor_u32(&operand);
        }
        /* mov $ADDRESS,%eax, or mov ADDRESS(,%rax,8),%rax */
        if (next[0] == 0xb8 || memcmp(next, "\x48\x8b\x04\xc5", 4) == 0) {
            cursor_seek(&operand, next[0] == 0xb8 ? 1 : 4);
            return cursor_u32(&operand);
        }
    }
    return 0;
}

uint64_t v8_find_variable(struct binary *binary, const char *variable, const char *accessor)
{
    struct elf_named_symbol symbol;
    if (runtime_find_symbol(binary, variable, &symbol))
        return symbol.address;
    return runtime_find_export(binary, accessor, &symbol)
               ? first_operand(binary->elf, symbol.address)
               : 0;
}

void v8_read_linked_pointers(const struct elf_file *elf, uint64_t address, uint64_t *pointers,
                             size_t count, size_t stride)
{
    struct cursor words = elf_cursor(elf, elf_bytes_at(elf, address));
    for (size_t i = 0; i < count; i++) {
        cursor_seek(&words, i * stride);
        pointers[i] = cursor_u64(&words);
    }
    /* lld leaves zeros in the file, and has the values only in the relocations. */
    const struct elf_section *section = elf_find_section(elf, ".rela.dyn");
    struct cursor entries = elf_cursor(elf, section ? section->contents : (struct bytes){0});
    while (cursor_left(&entries) >= sizeof(Elf64_Rela)) {
        uint64_t offset = cursor_u64(&entries) - address;
        uint64_t type = ELF64_R_TYPE(cursor_u64(&entries)), value = cursor_u64(&entries);
        if (type == R_X86_64_RELATIVE && offset < count * stride && offset % stride == 0)
            pointers[offset / stride] = value;
    }
}
