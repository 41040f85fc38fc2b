#include "inject/function_file.h"

#include "arch/other_cpus.h"
#include "base/file.h"
#include "inject/debug_sections.h"
#include "inject/eh_frame.h"
#include "jit/image.h"

#include <elf.h>
#include <libdeflate.h>
#include <unistd.h>

/* Unwind data this near to the code is as far from it in the file, as older tools assume. */
enum { MAX_HOLE = 1 << 20 };

enum { TEXT = 1, UNWIND_HEADER, UNWIND_FRAMES, NOTE, SYMBOLS, STRINGS, MAX_SECTIONS = 12 };

struct build_id_note {
    Elf64_Nhdr header;
    char owner[4];
    uint32_t id[BUILD_ID_MAX / sizeof(uint32_t)];
};

struct file_start {
    Elf64_Ehdr header;
    Elf64_Phdr segments[2];
    struct build_id_note note;
};

/* What follows the unwind data: the sections that are not loaded, then the table of all. */
struct file_end {
    uint64_t offset;
    struct out contents;
    struct out strings;
    Elf64_Shdr sections[MAX_SECTIONS];
    uint16_t section_count;
};

uint64_t function_file_unwind_offset(const struct sampled_function *function)
{
    bool is_near = function->unwind_distance <= function->size + MAX_HOLE;
    return FUNCTION_FILE_TEXT + (is_near ? function->unwind_distance : ALIGN_UP(function->size, 8));
}

static uint32_t add_string(struct file_end *end, const char *text)
{
    uint32_t offset = (uint32_t)end->strings.size;
    out_cstring(&end->strings, text);
    return offset;
}

static Elf64_Shdr *add_section(struct file_end *end, const char *name, Elf64_Shdr section)
{
    section.sh_name = add_string(end, name);
    end->sections[end->section_count] = section;
    return &end->sections[end->section_count++];
}

static void fill_section(struct file_end *end, Elf64_Shdr *section, const void *data, size_t size)
{
    out_repeat(&end->contents, 0, ALIGN_UP(end->contents.size, 8) - end->contents.size);
    section->sh_offset = end->offset + end->contents.size;
    section->sh_size = size;
    out_bytes(&end->contents, data, size);
}

static void add_loaded_sections(struct file_end *end, const struct sampled_function *function)
{
    uint64_t address = FUNCTION_FILE_TEXT + function->unwind_distance;
    uint64_t offset = function_file_unwind_offset(function);
    uint64_t header_size = eh_frame_header_size(function);
    uint64_t note = offsetof(struct file_start, note);
    add_section(end, "", (Elf64_Shdr){0});
    add_section(end, ".text",
                (Elf64_Shdr){0, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, FUNCTION_FILE_TEXT,
                             FUNCTION_FILE_TEXT, function->size, .sh_addralign = 16});
    add_section(
        end, ".eh_frame_hdr",
        (Elf64_Shdr){0, SHT_PROGBITS, SHF_ALLOC, address, offset, header_size, .sh_addralign = 1});
    add_section(end, ".eh_frame",
                (Elf64_Shdr){0, SHT_PROGBITS, SHF_ALLOC, address + header_size,
                             offset + header_size, function->unwind_data.size - header_size,
                             .sh_addralign = 1});
    add_section(
        end, ".note.gnu.build-id",
        (Elf64_Shdr){0, SHT_NOTE, 0, 0, note, sizeof(struct build_id_note), .sh_addralign = 4});
}

static void add_debug_section(struct file_end *end, const char *name, const struct out *contents)
{
    Elf64_Shdr *section =
        add_section(end, name, (Elf64_Shdr){.sh_type = SHT_PROGBITS, .sh_addralign = 1});
    fill_section(end, section, contents->data, contents->size);
}

static void add_other_sections(struct file_end *end, const struct sampled_function *function,
                               const struct jit_function *source)
{
    Elf64_Sym symbols[2] = {{0},
                            {add_string(end, source->raw_name), ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                             STV_DEFAULT, TEXT, FUNCTION_FILE_TEXT, function->size}};
    Elf64_Shdr table = {.sh_type = SHT_SYMTAB,
                        .sh_link = STRINGS,
                        .sh_info = 1,
                        .sh_addralign = 8,
                        .sh_entsize = sizeof *symbols};
    fill_section(end, add_section(end, ".symtab", table), symbols, sizeof symbols);
    add_section(end, ".strtab", (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_addralign = 1});

    CLEANUP(debug_sections_deinit) struct debug_sections debug;
    debug_sections_build(&debug, source, jit_image_lines(function->image, function->number),
                         FUNCTION_FILE_TEXT);
    add_debug_section(end, ".debug_info", &debug.info);
    add_debug_section(end, ".debug_abbrev", &debug.abbrev);
    add_debug_section(end, ".debug_line", &debug.line);
    add_debug_section(end, ".debug_aranges", &debug.aranges);
    fill_section(end, &end->sections[STRINGS], end->strings.data, end->strings.size);
}

static uint32_t checksum(const void *data, size_t size)
{
    return libdeflate_crc32(0, data, size);
}

/* Tools cache files by this id, so functions that differ in anything must not share one. */
static struct build_id_note make_note(const struct sampled_function *function, struct bytes code,
                                      const struct file_end *end)
{
    uint64_t place[] = {function->pid, function->number, function->address};
    return (struct build_id_note){
        {sizeof ELF_NOTE_GNU, BUILD_ID_MAX, NT_GNU_BUILD_ID},
        ELF_NOTE_GNU,
        {checksum(end->contents.data, end->contents.size), checksum(code.data, code.size),
         checksum(function->unwind_data.data, function->unwind_data.size),
         checksum(place, sizeof place), checksum(end->strings.data, end->strings.size)}};
}

static Elf64_Phdr segment_of(const Elf64_Shdr *section, uint32_t type, uint32_t flags,
                             uint64_t alignment)
{
    return (Elf64_Phdr){type,
                        flags,
                        section->sh_offset,
                        section->sh_addr,
                        section->sh_addr,
                        section->sh_size,
                        section->sh_size,
                        alignment};
}

static struct file_start make_start(const struct file_end *end, uint64_t table, uint16_t machine)
{
    struct file_start start = {0};
    start.header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                    __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ELFDATA2LSB : ELFDATA2MSB,
                    EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = machine,
        .e_version = EV_CURRENT,
        .e_entry = FUNCTION_FILE_TEXT,
        .e_phoff = offsetof(struct file_start, segments),
        .e_shoff = table,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = ARRAY_SIZE(start.segments),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = end->section_count,
        .e_shstrndx = STRINGS,
    };
    /* libdw takes the address, rounded down to the alignment, for that of the file's first byte. */
    start.segments[0] = segment_of(&end->sections[TEXT], PT_LOAD, PF_R | PF_X, 0x1000);
    start.segments[1] = segment_of(&end->sections[NOTE], PT_NOTE, PF_R, 4);
    return start;
}

static bool write_at(int fd, uint64_t offset, const void *data, size_t size)
{
    return lseek(fd, (off_t)offset, SEEK_SET) >= 0 && file_write_all(fd, data, size);
}

bool function_file_write(struct sampled_function *function, const char *arch, int fd)
{
    const struct jit_function *source = jit_image_function(function->image, function->number);
    const struct out *unwind_data = &function->unwind_data;
    uint64_t unwind_offset = function_file_unwind_offset(function);
    struct file_end end = {.offset = ALIGN_UP(unwind_offset + unwind_data->size, 8)};
    add_loaded_sections(&end, function);
    add_other_sections(&end, function, source);
    Elf64_Shdr table;
    fill_section(&end, &table, end.sections, end.section_count * sizeof *end.sections);

    struct file_start start = make_start(&end, table.sh_offset, arch_elf_machine_of(arch));
    start.note = make_note(function, source->code, &end);
    function->build_id = build_id_make(start.note.id, sizeof start.note.id);

    /* Code that only a perf map names has no bytes, and stays a hole. */
    bool written = write_at(fd, 0, &start, offsetof(struct file_start, note) + sizeof start.note) &&
                   write_at(fd, FUNCTION_FILE_TEXT, source->code.data, source->code.size) &&
                   write_at(fd, unwind_offset, unwind_data->data, unwind_data->size) &&
                   write_at(fd, end.offset, end.contents.data, end.contents.size);
    out_deinit(&end.contents);
    out_deinit(&end.strings);
    return written;
}
