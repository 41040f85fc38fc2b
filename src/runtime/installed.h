/* What can be told about the copy of a runtime that is installed here, without running it. */
#pragma once

#include "runtime/reader/frame_reader.h"
#include "runtime/runtime.h"

struct installed_runtime {
    char *path; /* of its command, with links resolved */
    /* What its reader says of the program or its library. NULL if there is no reader, or if the
     * command is a script or another launcher that hides which files it will run. */
    struct runtime_build *build;

    const struct runtime *runtime;
    struct binary *binary; /* that `build` describes */
    struct search search;
};

/* False if the runtime's command is not in PATH. Needs deinit either way. */
bool installed_runtime_init(struct installed_runtime *installed, const struct runtime *runtime);
void installed_runtime_deinit(struct installed_runtime *installed);
