/* PostgreSQL, which compiles expressions with LLVM. */
#include "runtime/runtime.h"

const struct runtime postgres_runtime = {
    .name = "postgres",
    .title = "PostgreSQL",
    .file_stems = {"postgres"},
    .advice = "start PostgreSQL with jit_profiling_support=on",
};
