/* Opens the dump and the map of a process inside its own root, also after the process has gone. */
#pragma once

#include "os/process.h"
#include "process/timeline.h"

/* Where to look for the files of the process `pid`. */
struct jit_file_owner {
    uint32_t pid;
    /* That process, or if it had already gone its nearest ancestor that had not, which probably has
     * the same root and user. If there was none, our own root is tried. */
    struct live_process process;
    uint64_t birth_time;   /* by the wall clock, or 0 */
    uint64_t clock_offset; /* of its time namespace */
};

/* `parents` maps a pid to its parent's. */
void jit_file_owner_init(struct jit_file_owner *owner, uint32_t pid, const struct map *parents);
void jit_file_owner_deinit(struct jit_file_owner *owner);

/* A process may have changed its root since init. Nothing changes if it has gone. */
void jit_file_owner_update(struct jit_file_owner *owner);

/* For file_open_regular. */
int jit_file_owner_root(const struct jit_file_owner *owner);

/* These give a descriptor, or -1. */
int jit_file_owner_open_dump(const struct jit_file_owner *owner, const struct jit_marker *marker,
                             struct error *error);
/*
 * A map that was last written before `not_before`, by the wall clock, belongs to an earlier process
 * with the same pid. The caller frees `*path`.
 */
int jit_file_owner_open_map(struct jit_file_owner *owner, uint64_t not_before, char **path);
