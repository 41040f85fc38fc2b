#include "image/elf/elf_file.h"

#include "base/file.h"

struct header_table {
    uint64_t offset, count;
    uint16_t entry_size;
};

static struct bytes file_range(const struct elf_file *elf, uint64_t offset, uint64_t size)
{
    if (offset > elf->contents.size || size > elf->contents.size - offset)
        return (struct bytes){0};
    return (struct bytes){.data = elf->contents.data + offset, .size = size};
}

static struct cursor table_entry(const struct elf_file *elf, const struct header_table *table,
                                 uint64_t index)
{
    uint64_t offset = table->offset + index * table->entry_size;
    return elf_cursor(elf, file_range(elf, offset, table->entry_size));
}

static void read_segments(struct elf_file *elf, const struct header_table *table)
{
    elf->has_more_segments = table->count > ELF_MAX_SEGMENTS;
    for (uint64_t i = 0; i < MIN(table->count, (uint64_t)ELF_MAX_SEGMENTS); i++) {
        struct cursor entry = table_entry(elf, table, i);
        struct elf_segment segment = {.type = cursor_u32(&entry)};
        if (elf->is_64)
            segment.flags = cursor_u32(&entry);
        segment.offset = elf_word(elf, &entry);
        segment.address = elf_word(elf, &entry);
        elf_word(elf, &entry);
        segment.file_size = elf_word(elf, &entry);
        segment.memory_size = elf_word(elf, &entry);
        if (!elf->is_64)
            segment.flags = cursor_u32(&entry);
        segment.alignment = elf_word(elf, &entry);
        if (entry.failed)
            return;
        if (segment.address + segment.file_size >= segment.address &&
            segment.offset + segment.file_size >= segment.offset)
            vec_push(&elf->segments, segment);
    }
}

static bool read_section(const struct elf_file *elf, const struct header_table *table,
                         uint64_t index, struct bytes names, struct elf_section *section)
{
    struct cursor entry = table_entry(elf, table, index);
    *section = (struct elf_section){.name = elf_string(names, cursor_u32(&entry))};
    section->type = cursor_u32(&entry);
    section->flags = elf_word(elf, &entry);
    section->address = elf_word(elf, &entry);
    uint64_t offset = elf_word(elf, &entry);
    section->size = elf_word(elf, &entry);
    section->link = cursor_u32(&entry);
    cursor_u32(&entry);
    section->alignment = elf_word(elf, &entry);
    if (section->type != SHT_NOBITS && section->type != SHT_NULL)
        section->contents = file_range(elf, offset, section->size);
    return !entry.failed;
}

static struct bytes whole_strings(struct bytes strings)
{
    while (strings.size && strings.data[strings.size - 1])
        strings.size--;
    return strings;
}

static void read_sections(struct elf_file *elf, const struct header_table *table,
                          uint32_t names_index)
{
    struct elf_section section;
    struct bytes names = {0};
    if (!table->offset || !read_section(elf, table, 0, names, &section))
        return;
    /* A count that does not fit into the file header is stored in the first section header. */
    uint64_t count = table->count ? table->count : section.size;
    if (read_section(elf, table, names_index == SHN_XINDEX ? section.link : names_index, names,
                     &section))
        names = whole_strings(section.contents);
    for (uint64_t i = 0; i < count && read_section(elf, table, i, names, &section); i++)
        vec_push(&elf->sections, section);
}

struct build_id elf_notes_build_id(struct cursor notes)
{
    while (cursor_left(&notes)) {
        uint64_t name_size = cursor_u32(&notes);
        uint64_t size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        const uint8_t *name = cursor_take(&notes, ALIGN_UP(name_size, 4));
        const uint8_t *value = cursor_take(&notes, size);
        if (value && name && type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name, "GNU", 4))
            return build_id_make(value, size);
        cursor_take(&notes, -size % 4);
    }
    return (struct build_id){0};
}

static void read_build_id(struct elf_file *elf)
{
    vec_for_each (section, &elf->sections)
        if (section->type == SHT_NOTE && !elf->build_id.size)
            elf->build_id = elf_notes_build_id(elf_cursor(elf, section->contents));
    vec_for_each (segment, &elf->segments)
        if (segment->type == PT_NOTE && !elf->build_id.size)
            elf->build_id = elf_notes_build_id(
                elf_cursor(elf, file_range(elf, segment->offset, segment->file_size)));
}

static bool read_headers(struct elf_file *elf)
{
    const uint8_t *ident = elf->contents.data;
    if (elf->contents.size < EI_NIDENT || memcmp(ident, ELFMAG, SELFMAG) != 0)
        return false;
    elf->is_64 = ident[EI_CLASS] == ELFCLASS64;
    elf->big_endian = ident[EI_DATA] == ELFDATA2MSB;
    struct cursor header = elf_cursor(elf, elf->contents);
    struct header_table segments, sections;
    cursor_take(&header, EI_NIDENT);
    elf->type = cursor_u16(&header);
    elf->machine = cursor_u16(&header);
    cursor_u32(&header);
    elf->entry = elf_word(elf, &header);
    segments.offset = elf_word(elf, &header);
    sections.offset = elf_word(elf, &header);
    cursor_take(&header, 6);
    segments.entry_size = cursor_u16(&header);
    segments.count = cursor_u16(&header);
    sections.entry_size = cursor_u16(&header);
    sections.count = cursor_u16(&header);
    uint16_t names_index = cursor_u16(&header);
    if (header.failed)
        return false;
    read_segments(elf, &segments);
    read_sections(elf, &sections, names_index);
    read_build_id(elf);
    return true;
}

/* The files of `perf inject --jit` had no program header before perf 6.1. */
static void supply_missing_segment(struct elf_file *elf)
{
    const struct elf_section *text = elf_find_section(elf, ".text");
    if (elf->type != ET_DYN || elf->segments.count || !text ||
        text->address + text->size < text->address)
        return;
    vec_push(&elf->segments, (struct elf_segment){
                                 .type = PT_LOAD,
                                 .flags = PF_R | PF_X,
                                 .offset = (uint64_t)(text->contents.data - elf->contents.data),
                                 .address = text->address,
                                 .file_size = text->size,
                                 .memory_size = text->size,
                             });
}

struct elf_file *elf_create(struct bytes contents, enum elf_storage storage, const char *path,
                            struct error *error)
{
    struct elf_file *elf = xcalloc(1, sizeof *elf);
    *elf = (struct elf_file){.path = xstrdup(path), .contents = contents, .storage = storage};
    if (!read_headers(elf)) {
        error_set(error, "%s is not an ELF file", path);
        elf_destroy(elf);
        return NULL;
    }
    supply_missing_segment(elf);
    return elf;
}

struct elf_file *elf_open_fd(int fd, const char *path, struct error *error)
{
    struct bytes contents;
    if (!file_map_fd(fd, path, &contents, error))
        return NULL;
    return elf_create(contents, ELF_MAPPED, path, error);
}

struct elf_file *elf_open(int root, const char *path, struct error *error)
{
    AUTO_CLOSE int fd = file_open_regular(root, path, error);
    return fd < 0 ? NULL : elf_open_fd(fd, path, error);
}

void elf_destroy(struct elf_file *elf)
{
    if (!elf)
        return;
    if (elf->storage == ELF_MAPPED)
        file_unmap(&elf->contents);
    else if (elf->storage == ELF_ALLOCATED)
        free((void *)elf->contents.data);
    vec_deinit(&elf->segments);
    vec_deinit(&elf->sections);
    free(elf->path);
    free(elf);
}

const struct elf_section *elf_find_section(const struct elf_file *elf, const char *name)
{
    vec_for_each (section, &elf->sections) {
        bool old_style = str_starts_with(section->name, ".zdebug_");
        if (section->contents.size && str_equal(section->name + 2 * old_style, name + old_style))
            return section;
    }
    return NULL;
}

const struct elf_section *elf_find_section_of_type(const struct elf_file *elf, uint32_t type)
{
    vec_for_each (section, &elf->sections)
        if (section->type == type && section->contents.size)
            return section;
    return NULL;
}

const struct elf_section *elf_code_section_at(const struct elf_file *elf, uint64_t address)
{
    vec_for_each (section, &elf->sections)
        if (section->flags & SHF_EXECINSTR && address - section->address < section->size)
            return section;
    return NULL;
}

const struct elf_segment *elf_find_segment(const struct elf_file *elf, uint32_t type)
{
    vec_for_each (segment, &elf->segments)
        if (segment->type == type)
            return segment;
    return NULL;
}

const struct elf_segment *elf_segment_at_offset(const struct elf_file *elf, uint64_t offset)
{
    vec_for_each (segment, &elf->segments)
        if (segment->type == PT_LOAD && offset - segment->offset < segment->file_size)
            return segment;
    return NULL;
}

const struct elf_segment *elf_segment_at_address(const struct elf_file *elf, uint64_t address)
{
    vec_for_each (segment, &elf->segments)
        if (segment->type == PT_LOAD && address - segment->address < segment->file_size)
            return segment;
    return NULL;
}

bool elf_is_debug_only(const struct elf_file *elf)
{
    vec_for_each (section, &elf->sections)
        if (section->flags & SHF_EXECINSTR)
            return section->type == SHT_NOBITS;
    return false;
}

struct bytes elf_bytes_at(const struct elf_file *elf, uint64_t address)
{
    const struct elf_segment *segment = elf_segment_at_address(elf, address);
    if (!segment || elf_is_debug_only(elf))
        return (struct bytes){0};
    uint64_t skipped = address - segment->address;
    return file_range(elf, segment->offset + skipped, segment->file_size - skipped);
}

struct bytes elf_linked_strings(const struct elf_file *elf, const struct elf_section *section)
{
    if (section->link >= elf->sections.count)
        return (struct bytes){0};
    return whole_strings(elf->sections.items[section->link].contents);
}
