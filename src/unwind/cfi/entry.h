/* The entries of a CFI section: common information (CIE) and frame descriptions (FDE). */
#pragma once

#include "arch/arch.h"
#include "base/cursor.h"

/* The bytes must outlive the table. Addresses are those that pc-relative fields assume. */
struct cfi_source {
    const struct arch *arch; /* may be NULL if only ranges will be asked for */
    struct bytes frames;
    uint64_t frames_address;
    bool is_debug_frame;
    bool is_from_file;   /* and not from a JIT, whose data may leave out a part of a frame */
    struct bytes header; /* .eh_frame_hdr; without a usable one the frames are indexed */
    uint64_t header_address;
};

/* An FDE, with what it needs from its CIE. */
struct cfi_entry {
    uint64_t start, end;
    struct cursor initial_program, program; /* cursors on the whole section */
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t return_column;
    uint8_t pointer_encoding;
    bool is_signal_frame;
};

enum cfi_parsed { CFI_PARSED_FDE, CFI_PARSED_OTHER, CFI_PARSED_END };

/* Parses the entry at `*offset` of the section, and moves `*offset` to the next one. */
enum cfi_parsed cfi_entry_parse(const struct cfi_source *source, uint64_t *offset,
                                struct cfi_entry *entry);

/* Reads a DW_EH_PE pointer. The cursor's first byte has the address `base`. */
uint64_t cfi_read_pointer(struct cursor *cursor, uint8_t encoding, uint64_t base);
