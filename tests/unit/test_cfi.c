/* Our CFI interpreter against libdw's, on the libraries that this test itself has loaded. */
#include "unit.h"

#include "arch/x86_64/registers.h"
#include "base/file.h"
#include "unwind/cfi/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <link.h>

static GElf_Shdr find_section(Elf *elf, const char *name)
{
    size_t names;
    assert_int_equal(elf_getshdrstrndx(elf, &names), 0);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (str_equal(elf_strptr(elf, names, gelf_getshdr(section, &header)->sh_name), name))
            return header;
    return (GElf_Shdr){0};
}

static void compare_row(const struct cfi_row *row, Dwarf_Frame *frame)
{
    Dwarf_Op *operations;
    size_t count;
    assert_int_equal(dwarf_frame_cfa(frame, &operations, &count), 0);
    assert_int_equal(row->cfa.how == CFI_IN_REGISTER,
                     count == 1 && operations->atom == DW_OP_bregx);
    if (row->cfa.how == CFI_IN_REGISTER) {
        assert_int_equal(row->cfa.reg, operations->number);
        assert_int_equal(row->cfa.offset, operations->number2);
    }
    for (int reg = 0; reg < X86_64_REG_COUNT; reg++) {
        Dwarf_Op room[3];
        assert_int_equal(dwarf_frame_register(frame, reg, room, &operations, &count), 0);
        bool at_offset = count && operations[0].atom == DW_OP_call_frame_cfa &&
                         (count == 1 || (count == 2 && operations[1].atom == DW_OP_plus_uconst));
        assert_int_equal(row->columns[reg].how == CFI_AT_OFFSET, at_offset);
        if (at_offset)
            assert_int_equal(row->columns[reg].offset, count == 2 ? operations[1].number : 0);
    }
}

static size_t compare_file(struct bytes file, bool with_header)
{
    Elf *elf = elf_memory((char *)file.data, file.size);
    GElf_Shdr frames = find_section(elf, ".eh_frame");
    GElf_Shdr header = find_section(elf, ".eh_frame_hdr");
    GElf_Shdr text = find_section(elf, ".text");
    struct cfi_table *table = cfi_table_create(&(struct cfi_source){
        .arch = &ARCH_X86_64,
        .frames = {.data = file.data + frames.sh_offset, .size = frames.sh_size},
        .frames_address = frames.sh_addr,
        .header = {.data = file.data + header.sh_offset, .size = with_header ? header.sh_size : 0},
        .header_address = header.sh_addr,
    });
    Dwarf_CFI *theirs = dwarf_getcfi_elf(elf);

    size_t compared = 0;
    for (uint64_t address = text.sh_addr; address < text.sh_addr + text.sh_size;) {
        struct cfi_row row;
        Dwarf_Frame *frame = NULL;
        bool found = cfi_table_find_row(table, address, &row);
        assert_int_equal(found, dwarf_cfi_addrframe(theirs, address, &frame) == 0);
        Dwarf_Addr end = address + 16;
        if (found) {
            compare_row(&row, frame);
            dwarf_frame_info(frame, NULL, &end, NULL);
            compared++;
        }
        free(frame);
        address = MAX(end, address + 1);
    }
    dwarf_cfi_end(theirs);
    cfi_table_destroy(table);
    elf_end(elf);
    return compared;
}

static int compare_library(struct dl_phdr_info *library, size_t size, void *compared)
{
    const char *name = path_base_name(library->dlpi_name);
    bool is_libc = str_starts_with(name, "libc.so");
    if (!is_libc && !str_starts_with(name, "ld-") && !str_starts_with(name, "libelf"))
        return 0;
    struct error error;
    struct bytes file;
    assert_true(file_map(AT_FDCWD, library->dlpi_name, &file, &error));
    *(size_t *)compared += compare_file(file, is_libc);
    file_unmap(&file);
    return 0;
}

static void rows_agree_with_libdw(void **state)
{
    size_t compared = 0;
    elf_version(EV_CURRENT);
    dl_iterate_phdr(compare_library, &compared);
    assert_true(compared > 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(rows_agree_with_libdw)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
