/*
 * Without privileges, a file that has no name and no open descriptor cannot be opened. The parts
 * that a process has loaded can still be read from its memory. They hold the build id, the unwind
 * data and the exported symbols.
 */
#pragma once

#include "image/elf/elf_file.h"
#include "os/process.h"
#include "perfdata/records.h"

/* NULL if the mapping is not of an ELF file, or the process's memory cannot be read. */
struct elf_file *loaded_copy_create(const struct live_process *process,
                                    const struct perf_mmap *mapping, const char *path);

/* Section headers are not loaded. This makes those of the symbols from the dynamic segment. */
void loaded_copy_supply_sections(struct elf_file *elf, uint64_t loaded_at);
