#include "process/runtime.h"

struct runtime {
    const char *name;
    const char *stems[4]; /* of its program and libraries: their names without version or ".so" */
    const char *advice;
};

static const struct runtime RUNTIMES[] = {
    {"node",
     {"node", "nodejs", "libnode"},
     "start Node.js under 'hotline record', or with --perf-prof --perf-basic-prof "
     "--interpreted-frames-native-stack"},
    {"java",
     {"libjvm"},
     "start the JVM under 'hotline record', attach with 'hotline record -p', or give it Hotline's "
     "agent with -agentpath"},
    {"python",
     {"python", "libpython"},
     "CPython names its functions under 'hotline record', or with PYTHON_PERF_JIT_SUPPORT=1 "
     "(3.12: PYTHONPERFSUPPORT=1), but not while its own JIT is on"},
    {"dotnet",
     {"libcoreclr"},
     "start .NET under 'hotline record', or with DOTNET_PerfMapEnabled=2 and "
     "DOTNET_PerfMapStubGranularity=4"},
    {"erlang", {"beam.smp"}, "start Erlang under 'hotline record', or with +JPperf true"},
    {"julia",
     {"julia", "libjulia"},
     "start Julia under 'hotline record', or with ENABLE_JITPROFILING=1"},
    {"ruby",
     {"ruby", "libruby"},
     "start Ruby with --yjit-perf (3.3 or later), or with --zjit-perf"},
    {"php",
     {"php", "php-fpm", "php-cgi", "libphp"},
     "start PHP under 'hotline record', or with -d opcache.jit_debug=0x20"},
    {"postgres", {"postgres"}, "start PostgreSQL with jit_profiling_support=on"},
};

/* Whether `file` is `stem`, perhaps with a version or ".so": "python3.13t", "libruby-3.1.so.3". */
static bool has_stem(const char *file, const char *stem)
{
    if (!str_starts_with(file, stem))
        return false;
    const char *rest = file + strlen(stem);
    if (*rest == '-')
        rest++;
    return !*rest || (*rest >= '0' && *rest <= '9') || str_starts_with(rest, ".so") ||
           str_equal(rest, " (deleted)");
}

const char *runtime_from_path(const char *mapped_path)
{
    const char *file = path_base_name(mapped_path);
    for (const struct runtime *runtime = RUNTIMES; runtime < RUNTIMES + ARRAY_SIZE(RUNTIMES);
         runtime++)
        for (size_t i = 0; i < ARRAY_SIZE(runtime->stems) && runtime->stems[i]; i++)
            if (has_stem(file, runtime->stems[i]))
                return runtime->name;
    return NULL;
}

const char *runtime_advice(const char *runtime)
{
    for (size_t i = 0; runtime && i < ARRAY_SIZE(RUNTIMES); i++)
        if (str_equal(RUNTIMES[i].name, runtime))
            return RUNTIMES[i].advice;
    return "the program must describe its code in a jitdump (jit-PID.dump) or a perf map "
           "(/tmp/perf-PID.map)";
}
