/* Fetches the source map that a script names: from its URL, or from the process's files. */
#pragma once

#include "base/warnings.h"
#include "os/process.h"
#include "runtime/v8/heap/source.h"
#include "runtime/v8/source_map/source_map.h"

/* Where a process's files are. */
struct map_files {
    struct live_process process;
    uint64_t birth_time;
};

/* NULL, perhaps with a warning, if it cannot be had. Nothing is fetched from the network. */
struct source_map *source_map_load(const struct v8_script *script, const struct map_files *files,
                                   struct warnings *warnings);
