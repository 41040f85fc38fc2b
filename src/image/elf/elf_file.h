/*
 * The headers of an ELF file of any class and byte order, checked against its size. Nothing
 * changes after opening, so unlike a libelf handle, any threads may read one.
 */
#pragma once

#include "arch/arch.h"
#include "base/build_id.h"
#include "base/cursor.h"
#include "base/vec.h"

#include <elf.h>

/* Searches through the segments are linear. Linkers make about a dozen. */
enum { ELF_MAX_SEGMENTS = 256 };

struct elf_segment {
    uint32_t type, flags;
    uint64_t offset, address, file_size, memory_size, alignment;
};

struct elf_section {
    const char *name;
    uint32_t type, link;
    uint64_t flags, address, size, alignment;
    struct bytes contents; /* empty if the file does not hold them */
};

enum elf_storage {
    ELF_BORROWED,
    ELF_MAPPED,    /* by file_map */
    ELF_ALLOCATED, /* by malloc */
};

struct elf_file {
    char *path;
    struct bytes contents;
    enum elf_storage storage;
    bool is_64, big_endian;
    uint16_t type, machine;
    uint64_t entry;
    VEC(struct elf_segment) segments;
    bool has_more_segments; /* than ELF_MAX_SEGMENTS */
    VEC(struct elf_section) sections;
    struct build_id build_id;
};

/* Takes over `contents`, also on failure. Damaged sections and segments come out empty. */
struct elf_file *elf_create(struct bytes contents, enum elf_storage storage, const char *path,
                            struct error *error);
/* `root` is as for file_open_regular. */
struct elf_file *elf_open(int root, const char *path, struct error *error);
struct elf_file *elf_open_fd(int fd, const char *path, struct error *error);
void elf_destroy(struct elf_file *elf);

/* Only a section with contents is found. A ".zdebug_" section is found as ".debug_". */
const struct elf_section *elf_find_section(const struct elf_file *elf, const char *name);
const struct elf_section *elf_find_section_of_type(const struct elf_file *elf, uint32_t type);
const struct elf_section *elf_code_section_at(const struct elf_file *elf, uint64_t address);
const struct elf_segment *elf_find_segment(const struct elf_file *elf, uint32_t type);

/* The loaded segment that holds a file offset, or a link-time address; or NULL. */
const struct elf_segment *elf_segment_at_offset(const struct elf_file *elf, uint64_t offset);
const struct elf_segment *elf_segment_at_address(const struct elf_file *elf, uint64_t address);

/* From a link-time address to the end of its segment. Empty in a separate debug file. */
struct bytes elf_bytes_at(const struct elf_file *elf, uint64_t address);

/* A separate debug file keeps the headers of the code, but not the code. */
bool elf_is_debug_only(const struct elf_file *elf);

/* The strings that `section` links to, cut so that each one ends inside. */
struct bytes elf_linked_strings(const struct elf_file *elf, const struct elf_section *section);

/* Finds the build id in a run of notes, as in a file or in /sys/kernel/notes. */
struct build_id elf_notes_build_id(struct cursor notes);

/* The CPU that the file's code is for, or NULL if we do not know it. */
static inline const struct arch *elf_arch(const struct elf_file *elf)
{
    return elf->is_64 ? arch_by_elf_machine(elf->machine) : NULL;
}

static inline struct cursor elf_cursor(const struct elf_file *elf, struct bytes bytes)
{
    bool we_are_big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    return cursor_make(bytes.data, bytes.size, elf->big_endian != we_are_big_endian);
}

/* A field that is as wide as the file's addresses. */
static inline uint64_t elf_word(const struct elf_file *elf, struct cursor *cursor)
{
    return elf->is_64 ? cursor_u64(cursor) : cursor_u32(cursor);
}

static inline const char *elf_string(struct bytes strings, uint64_t offset)
{
    return offset < strings.size ? (const char *)strings.data + offset : "";
}
