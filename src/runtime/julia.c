/* Julia, whose code LLVM generates and describes. */
#include "runtime/launch/launch.h"
#include "runtime/runtime.h"

#include <unistd.h>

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

/* The leading zero tells our value from one that a script sets on the way. */
static const struct switch_effect SWITCH = {
    .acts_in = "julia",
    .files = WRITES_LLVM_DUMP,
    .environment_mark = "ENABLE_JITPROFILING=01 ",
    .user_requests = {"ENABLE_JITPROFILING="},
};

static void switch_on(struct launch *launch)
{
    if (!launch_add_switch(launch, &SWITCH))
        return;
    launch_set(launch, "ENABLE_JITPROFILING", "01");
    /* JITDUMPDIR also moves the dumps that the user asks of other programs: a last resort. */
    const char *home = launch_get(launch, "HOME");
    if (home && access(home, W_OK) != 0 && !launch_get(launch, "JITDUMPDIR") &&
        launch_names_program(launch, "julia"))
        launch_set(launch, "JITDUMPDIR", "/tmp");
}

static const struct runtime_own_code OWN_CODE = {
    .files = PATTERNS("libjulia-*", "libLLVM*"),
    .stubs = PATTERNS("jfptr_*", "jlcapi_*", "tojlinvoke_*"),
};

const struct runtime julia_runtime = {
    .name = "julia",
    .title = "Julia",
    .file_stems = {"julia", "libjulia"},
    .command = "julia",
    .advice = "start Julia under 'hotline record', or with ENABLE_JITPROFILING=1",
    .parse_name = parse_name,
    .own_code = &OWN_CODE,
    .frame_pointers = FRAME_POINTERS_KEPT,
    .switch_on = switch_on,
    .option_variables = {"ENABLE_JITPROFILING="},
};
