#include "runtime/registry.h"

/* Names are tried in this order, so the runtimes with the least distinct forms come last. */
#define EACH_RUNTIME(X)                                                                            \
    X(v8_runtime)                                                                                  \
    X(cpython_runtime)                                                                             \
    X(ruby_runtime)                                                                                \
    X(php_runtime)                                                                                 \
    X(julia_runtime)                                                                               \
    X(dotnet_runtime)                                                                              \
    X(erlang_runtime)                                                                              \
    X(jvm_runtime)                                                                                 \
    X(postgres_runtime)

#define DECLARE(definition) extern const struct runtime definition;
#define LIST(definition) &(definition),

EACH_RUNTIME(DECLARE)

const struct runtime *const RUNTIMES[] = {EACH_RUNTIME(LIST) NULL};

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

const struct runtime *runtime_from_path(const char *mapped_path)
{
    const char *file = path_base_name(mapped_path);
    runtime_for_each (runtime)
        for (size_t i = 0; i < ARRAY_SIZE(runtime->file_stems) && runtime->file_stems[i]; i++)
            if (has_stem(file, runtime->file_stems[i]))
                return runtime;
    return NULL;
}

const char *runtime_advice(const struct runtime *runtime)
{
    return runtime ? runtime->advice
                   : "the program must describe its code in a jitdump (jit-PID.dump) or a perf map "
                     "(/tmp/perf-PID.map)";
}

struct jit_name runtime_parse_name(const char *raw, struct arena *arena)
{
    runtime_for_each (runtime) {
        struct jit_name name = {.runtime = runtime, .function = raw};
        if (runtime->parse_name && runtime->parse_name(raw, arena, &name) && *name.function)
            return name;
    }
    return (struct jit_name){.function = *raw ? raw : "(anonymous)"};
}

struct bytes runtime_find_script(const char *raw)
{
    struct bytes script = {0};
    runtime_for_each (runtime)
        if (runtime->find_script && !script.data)
            script = runtime->find_script(raw);
    return script;
}

uint64_t runtime_function_size(const char *raw_name, struct bytes code, uint64_t size)
{
    runtime_for_each (runtime) {
        uint32_t corrected = runtime->correct_size ? runtime->correct_size(raw_name, code) : 0;
        if (corrected)
            return corrected;
    }
    return size;
}

bool runtime_is_root_function(const char *name)
{
    runtime_for_each (runtime)
        if (runtime->root_function && str_equal(name, runtime->root_function))
            return true;
    return false;
}
