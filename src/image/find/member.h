/*
 * An ELF file may lie inside another file, at a multiple of the page size, and be mapped from
 * there: a library in an uncompressed archive, or one that is appended to a program. We call it a
 * member.
 */
#pragma once

#include "image/elf/elf_file.h"
#include "perfdata/records.h"

/* Where the ELF file starts whose code the mapping holds. False, and 0, if none is found. */
bool member_find(int fd, const struct perf_mmap *mapping, uint64_t *start);

/* As elf_open_fd, for what lies from `start` on. */
struct elf_file *member_open(int fd, uint64_t start, const char *path, struct error *error);
