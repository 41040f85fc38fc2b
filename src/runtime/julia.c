/* Julia, whose code LLVM generates and describes. */
#include "runtime/runtime.h"

/* "julia_name_123", where the number differs between runs. */
static bool parse_name(const char *raw, struct arena *arena, struct jit_name *name)
{
    static const char *const bodies[] = {"julia_", "japi1_", "japi3_", NULL};
    /* These call the function, so they keep their prefix, lest it seem to call itself. */
    static const char *const wrappers[] = {"jfptr_", "jlcapi_", "tojlinvoke_", NULL};
    const char *start = name_after_prefix(raw, wrappers) ? raw : name_after_prefix(raw, bodies);
    const char *end = raw + strlen(raw);
    uint32_t number;
    if (!start || !name_cut_number(start, &end, '_', &number))
        return false;
    name->function = name_copy(arena, start, end);
    return true;
}

const struct runtime julia_runtime = {
    .name = "julia",
    .title = "Julia",
    .file_stems = {"julia", "libjulia"},
    .command = "julia",
    .advice = "start Julia under 'hotline record', or with ENABLE_JITPROFILING=1",
    .parse_name = parse_name,
    .frame_pointers = FRAME_POINTERS_KEPT,
};
