/* One piece of generated code, in the same form whether a dump, a map or a recording gave it. */
#pragma once

#include "image/line_table.h"
#include "runtime/jit_name.h"

#define JIT_NO_FUNCTION UINT32_MAX

enum { JIT_MAX_NAME = 64 * 1024 }; /* A longer name is cut. */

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

/* `table` is made from the function's frames, or NULL. See image_find_rule. */
struct unwind_rule jit_function_find_rule(const struct jit_function *function,
                                          const struct arch *arch, const struct cfi_table *table,
                                          uint32_t offset, bool interrupted);
