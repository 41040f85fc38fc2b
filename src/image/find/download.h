/* Files from the debuginfod servers that DEBUGINFOD_URLS names. */
#pragma once

#include "base/build_id.h"
#include "base/warnings.h"

enum download_kind {
    DOWNLOAD_EXECUTABLE,
    DOWNLOAD_DEBUG_INFO,
};

bool download_has_servers(void);

/* The file's path in the client's cache, which the caller frees. NULL if no server has it. */
char *download_file(const struct build_id *id, enum download_kind kind, struct warnings *warnings);
