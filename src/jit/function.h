/* One piece of generated code, in the same form whether a dump, a map or a recording gave it. */
#pragma once

#include "base/vec.h"
#include "image/image.h"
#include "jit/names.h"

#define JIT_NO_FUNCTION UINT32_MAX
#define JIT_NO_SITE UINT32_MAX

enum {
    JIT_MAX_NAME = 64 * 1024,   /* A longer name is cut. */
    JIT_MAX_INLINE_DEPTH = 256, /* Of a deeper stack the innermost frames and the last are kept. */
};

struct jit_function {
    const char *raw_name; /* NULL if the function can no longer be read */
    struct jit_name name;
    uint64_t address; /* where it was first loaded, which `frames` assumes; it may have moved */
    uint32_t size;
    struct bytes code;   /* `size` bytes, or none */
    struct bytes frames; /* its .eh_frame; if empty, it keeps a frame pointer */
    uint64_t frames_address;
};

static inline bool jit_is_all_zero(struct bytes bytes)
{
    return !bytes.size || (!bytes.data[0] && !memcmp(bytes.data, bytes.data + 1, bytes.size - 1));
}

/* A source line, in the function itself or in one that was inlined into it. */
struct jit_site {
    struct source_frame frame;
    uint32_t caller; /* an earlier site, or JIT_NO_SITE in the function itself */
};

/* It holds up to the next row, and the last one to the end of the code. */
struct jit_row {
    uint32_t offset; /* from the start of the function; never falls from row to row */
    uint32_t site;   /* the innermost, or JIT_NO_SITE */
};

/* A zeroed table is empty. */
struct jit_line_table {
    VEC(struct jit_site) sites;
    VEC(struct jit_row) rows;
    struct arena strings;
};

void jit_line_table_deinit(struct jit_line_table *table);

/* Appends a row for a line of the function itself. `file` must outlive the table. */
void jit_line_table_add(struct jit_line_table *table, uint32_t offset, const char *file,
                        uint32_t line);

/* Sorts the rows, takes `bias` off them unless one lies below it, and drops those past `size`. */
void jit_line_table_finish(struct jit_line_table *table, uint32_t bias, uint32_t size);

/* The frames at `offset`. They live in `table` or in `arena`. */
struct source_stack jit_line_table_find(const struct jit_line_table *table, uint32_t offset,
                                        struct arena *arena);

/* `table` is made from the function's frames, or NULL. See image_find_rule. */
struct unwind_rule jit_function_find_rule(const struct jit_function *function,
                                          const struct cfi_table *table, uint32_t offset,
                                          bool interrupted);

/* The rule at `offset` of `code`, if a trampoline of CPython covers that byte. */
bool jit_find_trampoline_rule(struct bytes code, size_t offset, bool interrupted,
                              struct unwind_rule *rule);
