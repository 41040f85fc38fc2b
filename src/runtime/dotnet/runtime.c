/* .NET, as run by CoreCLR. */
#include "runtime/runtime.h"
#include "base/out.h"
#include "runtime/dotnet/frames.h"
#include "runtime/launch/launch.h"

/* Appends a .NET name without its type arguments: "List`1[System.Int32]" becomes "List". */
static void append_without_generics(struct out *text, const char *start, const char *end)
{
    unsigned depth = 0;
    for (const char *at = start; at < end; at++) {
        if (*at == '[')
            depth++;
        else if (*at == ']' && depth)
            depth--;
        else if (*at == '`')
            at += strspn(at + 1, DIGITS);
        else if (!depth)
            out_char(text, *at);
    }
}

/* "stub Allocate<FixupPrecode>", or "stub<12> GenerateResolveStub<GenerateResolveStub>" */
static bool parse_stub(const char *raw, struct arena *arena, struct jit_name *name)
{
    const char *space = name_after_prefix(raw, PHRASES("stub ", "stub<")) ? strchr(raw, ' ') : NULL;
    const char *open = space ? strchr(space, '<') : NULL;
    if (!open || !str_ends_with(open, ">"))
        return false;
    const char *kind = name_after_prefix(open + 1, PHRASES("Generate"));
    name->function = name_copy(arena, kind ? kind : open + 1, open + strlen(open) - 1);
    name->tier = "stub";
    return true;
}

/* "instance int32 [Assembly] Name.Space.Class::method(int32)[OptimizedTier1]" */
static bool parse_name(const char *raw, struct arena *arena, struct jit_name *name)
{
    const char *colons = strstr(raw, "::");
    const char *arguments = colons ? strchr(colons, '(') : NULL;
    if (!arguments)
        return parse_stub(raw, arena, name);
    const char *type = NULL;
    for (const char *at = raw; at + 1 < colons; at++)
        if (at[0] == ']' && at[1] == ' ')
            type = at + 2;
    if (!type || !memmem(raw, (size_t)(type - raw), " [", 2))
        return false;

    CLEANUP(out_deinit) struct out text = {0};
    append_without_generics(&text, type, colons);
    out_char(&text, '.');
    append_without_generics(&text, colons + (colons[2] == '.' ? 3 : 2), arguments);
    /* A stub carries the name of the method that it leads to. */
    if (str_starts_with(raw, "stub<") || str_starts_with(raw, "GenerateResolveStub"))
        name->tier = "stub";
    const char *close = strrchr(arguments, ')');
    if (close && close[1] == '[' && str_ends_with(close, "]"))
        name->tier = name_copy(arena, close + 2, close + strlen(close) - 1);
    name->function = arena_strdup(arena, out_string(&text));
    return true;
}

/* The leading zero tells our value from one that a script sets on the way. */
static const struct switch_effect SWITCH = {
    .acts_in = "dotnet",
    .files = WRITES_DUMP,
    .environment_mark = "DOTNET_PerfMapEnabled=02 ",
    .user_requests = {"_PerfMapEnabled="},
};

static void switch_on(struct launch *launch)
{
    if (!launch_add_switch(launch, &SWITCH))
        return;
    launch_set(launch, "DOTNET_PerfMapEnabled", "02");
    /*
     * This has .NET 10 report each stub. By default it reports the blocks that it allocates for
     * stubs: writing such a record fails and ends the dump, and can deadlock early releases.
     */
    if (!launch_mentions(launch, PHRASES("_PerfMapStubGranularity=")))
        launch_set(launch, "DOTNET_PerfMapStubGranularity", "2");
}

static const struct runtime_own_code OWN_CODE = {
    .files =
        PATTERNS("dotnet", "libclrjit.so", "libclrgc*.so", "libhostfxr.so", "libhostpolicy.so"),
    .stub_tiers = PATTERNS("stub"),
    .collector_threads = PATTERNS(".NET BGC", ".NET Server GC"),
    .compiler_threads = PATTERNS(".NET Tiered*"),
};

const struct runtime dotnet_runtime = {
    .name = "dotnet",
    .title = ".NET",
    .private_heap = "managed objects",
    .file_stems = {"libcoreclr"},
    .command = "dotnet",
    .advice = "start .NET under 'hotline record', or with DOTNET_PerfMapEnabled=2 and "
              "DOTNET_PerfMapStubGranularity=2",
    .parse_name = parse_name,
    .own_code = &OWN_CODE,
    .frame_pointers = FRAME_POINTERS_KEPT,
    .correct_rule = dotnet_correct_rule,
    .correct_size = dotnet_correct_size,
    .switch_on = switch_on,
    .option_variables = {"DOTNET_Perf", "COMPlus_Perf"},
};
