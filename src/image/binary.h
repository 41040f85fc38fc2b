/*
 * An ELF file together with its separate debug information, in link-time addresses. Each part is
 * loaded when first needed, and any threads may ask at once.
 */
#pragma once

#include "base/interner.h"
#include "base/once.h"
#include "image/dwarf/debug_info.h"
#include "image/elf/elf_symbols.h"
#include "image/elf/go_table.h"
#include "image/elf/inflate.h"
#include "image/find/search.h"

struct frame_table {
    struct once once;
    struct section_data data;
    struct cfi_table *table; /* or NULL */
};

struct binary {
    struct elf_file *elf; /* a debug file, if the binary itself is lost */
    char *path;           /* as it was mapped; "" if that means nothing in our root */
    const struct search *search;

    struct once debug_once, mini_once, go_once, dwarf_once;
    struct elf_file *debug, *mini;
    struct elf_symbol_index symbols, dynamic_symbols;
    struct go_table *go;
    struct debug_info *dwarf;
    struct frame_table eh_frame, debug_frame;

    pthread_mutex_t lock;
    struct interner stub_names;
    VEC(struct unwind_rule) code_rules; /* found by following instructions, which is slow */
    struct map code_rule_at;            /* from an instruction's address into `code_rules` */
};

/* Takes over `elf`, and `debug` if that is known already. NULL if `elf` is. */
struct binary *binary_create(struct elf_file *elf, struct elf_file *debug, const char *path,
                             const struct search *search);
void binary_destroy(struct binary *binary);

/* The binary if it has the section `name`, else its debug file if that has; or NULL. */
const struct elf_file *binary_file_with(struct binary *binary, const char *name);

/* NULL unless it is a Go program. */
const struct go_table *binary_go_table(struct binary *binary);

/* NULL if there is none. */
struct debug_info *binary_debug_info(struct binary *binary, enum debug_detail detail,
                                     unsigned jobs);

/* `addresses` rise, and the results start out zeroed. */
void binary_find_symbols(struct binary *binary, enum elf_symbol_class wanted,
                         const uint64_t *addresses, size_t count, struct image_symbol *symbols);
void binary_find_sources(struct binary *binary, const uint64_t *addresses, size_t count,
                         unsigned jobs, struct source_stack *stacks);
