/* Recognises language runtimes by the files that they map, and knows what makes each name its code.
 */
#pragma once

#include "base/util.h"

/*
 * "node", "java", "python", "dotnet", "erlang", "julia", "ruby", "php" or "postgres" if mapping
 * this file makes a process that runtime; else NULL. The result is static.
 */
const char *runtime_from_path(const char *mapped_path);

/*
 * What to do when JIT code of `runtime`, which may be NULL, has no names: a static clause that
 * fits after a semicolon, with no final full stop.
 */
const char *runtime_advice(const char *runtime);
