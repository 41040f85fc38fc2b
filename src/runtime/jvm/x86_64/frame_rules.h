/*
 * DWARF call frame instructions for HotSpot's generated code, which has none of its own. The JVMTI
 * agent is built from this folder too, so the code here needs nothing but libc.
 */
#pragma once

#include <buffer.h>

/* DWARF's numbers of the registers that the rules name. */
enum {
    DWARF_RAX = 0,
    DWARF_RBX = 3, /* It holds the method while the interpreter enters one. */
    DWARF_RDI = 5,
    DWARF_RBP = 6,
    DWARF_RSP = 7,
    DWARF_R11 = 11,
    DWARF_R13 = 13, /* It holds the caller's sp then, and the bytecode pointer afterwards. */
    DWARF_RETURN = 16,
};

enum { BLOB_ENTRY_COUNT = 3 };

struct code_blob {
    uint32_t frame_size; /* in bytes, with the return address; 0 if it has no fixed frame */
    const uint8_t *entries[BLOB_ENTRY_COUNT]; /* of a compiled method; some may be NULL */
};

/* Each appends to `cfi`. */
void frame_rules_for_method(const uint8_t *code, size_t size, const struct code_blob *blob,
                            struct buffer *cfi);
void frame_rules_for_stub(const uint8_t *code, size_t size, const char *name, struct buffer *cfi);
