/* Julia, whose code LLVM generates and describes. */
#include "runtime/launch/launch.h"
#include "runtime/runtime.h"

#include <sys/statvfs.h>
#include <unistd.h>

/* "julia_name_123", where the number differs between runs. */
static bool parse_name(const char *raw, struct arena *arena, struct jit_name *name)
{
    static const char *const bodies[] = {"julia_", "japi1_", "japi3_", NULL};
    /* These call the function, so they keep their prefix; otherwise it would seem recursive. */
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

/*
 * Why the dump should not go below `folder`, or NULL. LLVM complains on standard error if it cannot
 * make the file or map it as code, and ends the program if it cannot write to it.
 */
static const char *find_obstacle(const char *folder)
{
    const uint64_t enough = 64 << 20;
    struct statvfs disk;
    if (!folder)
        return NULL;
    if (access(folder, W_OK | X_OK) != 0 || statvfs(folder, &disk) != 0 || disk.f_flag & ST_NOEXEC)
        return "the folder for its dump (JITDUMPDIR, or else HOME) is not writable or does not "
               "allow execution";
    return (uint64_t)disk.f_bavail * disk.f_frsize < enough ? "the disk for its dump is nearly full"
                                                            : NULL;
}

static void switch_on(struct launch *launch)
{
    /*
     * The dump goes to our folder, so that the home need not be writable and stays untouched. But
     * JITDUMPDIR also moves the dumps that the user asks of other programs, so it is set only for a
     * command that names Julia.
     */
    const char *chosen = launch_get(launch, "JITDUMPDIR");
    bool redirects = !chosen && launch_names_program(launch, "julia") &&
                     !launch_mentions(launch, SWITCH.user_requests);
    const struct launch_folder *folder = redirects ? launch_get_folder(launch) : NULL;
    const char *place = folder ? folder->dumps : chosen ? chosen : launch_get(launch, "HOME");
    const char *obstacle = find_obstacle(place);
    if (obstacle && launch_withhold_switch(launch, &SWITCH, obstacle))
        return;
    if (!launch_add_switch(launch, &SWITCH))
        return;
    launch_set(launch, "ENABLE_JITPROFILING", "01");
    if (folder)
        launch_set(launch, "JITDUMPDIR", folder->dumps);
}

static const struct runtime_own_code OWN_CODE = {
    .files = PATTERNS("libjulia-*", "libLLVM*"),
    .stubs = PATTERNS("jfptr_*", "jlcapi_*", "tojlinvoke_*"),
};

const struct runtime julia_runtime = {
    .name = "julia",
    .title = "Julia",
    .private_heap = "small objects",
    .file_stems = {"julia", "libjulia"},
    .command = "julia",
    .advice = "start Julia under 'hotline record', or with ENABLE_JITPROFILING=1",
    .parse_name = parse_name,
    .own_code = &OWN_CODE,
    .frame_pointers = FRAME_POINTERS_KEPT,
    .switch_on = switch_on,
    .option_variables = {"ENABLE_JITPROFILING="},
};
