/* Readable names from each runtime's own. */
#include "runtime/registry.h"
#include "unit.h"

static const struct {
    const char *raw, *function, *tier, *file;
} NAMES[] = {
    {"JS:*hot /my app/w.js:1:13", "hot", "optimized", "/my app/w.js"},
    {"JS:+'get size file:///w.mjs:4:2", "get size", "maglev", "file:///w.mjs"},
    {"JS:o*hot /w.js:2:13", "hot", "optimized", "/w.js"},
    {"JS:~open node:fs:9:1", "open", "interpreted", "node:fs"},
    {"LazyCompile:^fib /app/main.js:1", "fib", "baseline", "/app/main.js"},
    {"JS:~ /app/w.js:12:5", "(anonymous w.js:12:5)", "interpreted", "/app/w.js"},
    {"Eval:~ /app/w.js:1:1", "(script w.js)", "interpreted", "/app/w.js"},
    {"JS:fib-0-liftoff", "fib", "liftoff"},
    {"Builtin:ArrayMap", "Builtin:ArrayMap"},
    {"py::Work.run:/app/work.py", "Work.run", NULL, "/app/work.py"},
    {"int32 [Work] Work::hot_leaf(int32,int32)[OptimizedTier1]", "Work.hot_leaf", "OptimizedTier1"},
    {"instance int32[] [Lib] A.Map`2[B,C]::.ctor(int32)[PreJIT]", "A.Map.ctor", "PreJIT"},
    {"stub Allocate<FixupPrecode>", "FixupPrecode", "stub"},
    {"stub<7> GenerateResolveStub<GenerateResolveStub>", "ResolveStub", "stub"},
    {"$work:hot_leaf/2", "work:hot_leaf/2"},
    {"work:hot_leaf/2-CodeInfoPrologue", "work:hot_leaf/2"},
    {"julia_hot_leaf_32", "hot_leaf"},
    {"jfptr_hot_leaf_33", "jfptr_hot_leaf"},
    {"[JIT] block in hot@/app/w.rb:2", "block in hot", "yjit", "/app/w.rb"},
    {"[JIT] -@@w.rb:2", "-@", "yjit", "w.rb"},
    {"TRACE-2-1$Work::hot$3", "Work::hot", "trace"},
    {"JIT$hot_leaf", "hot_leaf", "function"},
    {"Ljava/lang/String;hashCode()I", "java.lang.String.hashCode"},
    {"long Work.hot(int, java.lang.String)", "Work.hot"},
    {"", "(anonymous)"},
};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static void known_forms_become_readable(void **state)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    for (size_t i = 0; i < ARRAY_SIZE(NAMES); i++) {
        struct jit_name name = runtime_parse_name(NAMES[i].raw, &arena);
        assert_string_equal(name.function, NAMES[i].function);
        assert_string_equal(or_empty(name.tier), or_empty(NAMES[i].tier));
        assert_string_equal(or_empty(name.file), or_empty(NAMES[i].file));
    }
}

static void other_names_stay_unchanged(void **state)
{
    static const char *const names[] = {
        "evalexpr_0_1", "julia_set", "int ns::f(int)", "Function:plain", "Loop(3)", "a b;c", "$x"};
    CLEANUP(arena_deinit) struct arena arena = {0};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        struct jit_name name = runtime_parse_name(names[i], &arena);
        assert_string_equal(name.function, names[i]);
        assert_null(name.runtime);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_forms_become_readable),
        cmocka_unit_test(other_names_stay_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
