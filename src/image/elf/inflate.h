/* The compressed parts of ELF files: zlib and zstd sections, and the xz of MiniDebugInfo. */
#pragma once

#include "base/warnings.h"
#include "image/elf/elf_file.h"

/* A section's contents as they are once inflated. A zeroed one is empty. */
struct section_data {
    struct bytes bytes;
    bool owned;
};

/* Makes room for a section, which may be NULL. One that is not compressed is then ready. */
void section_data_init(struct section_data *data, const struct elf_file *elf,
                       const struct elf_section *section);
void section_data_deinit(struct section_data *data);

/* Fills that room. False if the section is damaged, which leaves only zeros there. */
bool section_data_inflate(struct section_data *data, const struct elf_file *elf,
                          const struct elf_section *section);

/* Both steps for the section called `name`. False, with `data` empty, if it is absent or bad. */
bool section_data_load(struct section_data *data, const struct elf_file *elf, const char *name);

/* The ELF file in .gnu_debugdata, which has the symbols that .dynsym lacks; or NULL. */
struct elf_file *elf_open_mini_debug_info(const struct elf_file *elf, struct warnings *warnings);
