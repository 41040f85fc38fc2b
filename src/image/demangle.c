#include "image/image.h"

#include "base/out.h"

/* demangle.h needs little of libiberty.h, which declares an xmalloc of its own. */
#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

/* The demangler's stack grows with its input, and its output can grow exponentially. */
enum { MAX_MANGLED_SIZE = 8 * 1024, MAX_DEMANGLED_SIZE = 64 * 1024 };

struct demangling {
    struct out text;
    jmp_buf too_long;
};

static void append(const char *piece, size_t size, void *context)
{
    struct demangling *state = context;
    if (state->text.size + size > MAX_DEMANGLED_SIZE)
        longjmp(state->too_long, 1);
    out_bytes(&state->text, piece, size);
}

static bool demangle(struct demangling *state, const char *name)
{
    if (setjmp(state->too_long))
        return false;
    /* Rust's older scheme is valid C++ too, so it is tried first. */
    if (rust_demangle_callback(name, DMGL_NO_OPTS, append, state))
        return true;
    state->text.size = 0;
    /* With its own limit it refuses names over 1,024 bytes, which templates often exceed. */
    return cplus_demangle_v3_callback(name, DMGL_NO_RECURSE_LIMIT, append, state);
}

/* A symbol table spells a version "name@@GLIBC_2.34"; the dynamic table keeps it elsewhere. */
static bool is_version(const char *suffix)
{
    suffix += strspn(suffix, "@");
    return *suffix >= 'A' && *suffix <= 'Z' &&
           !suffix[strspn(suffix, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.")];
}

const char *symbol_demangle(const char *raw_name, struct arena *arena)
{
    size_t length = strcspn(raw_name, "@ ");
    const char *suffix = raw_name + length;
    bool versioned = length && *suffix == '@' && is_version(suffix);
    if (length <= MAX_MANGLED_SIZE &&
        (str_starts_with(raw_name, "_Z") || str_starts_with(raw_name, "_R"))) {
        AUTO_FREE char *mangled = xstrndup(raw_name, length);
        struct demangling state = {0};
        const char *name = NULL;
        if (demangle(&state, mangled))
            name = arena_printf(arena, "%s%s", out_string(&state.text), versioned ? "" : suffix);
        out_deinit(&state.text);
        if (name)
            return name;
    }
    return versioned ? arena_copy(arena, raw_name, length) : raw_name;
}
