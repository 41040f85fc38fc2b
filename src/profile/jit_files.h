/* Finds the dumps and maps that a recording left on disk, and tells them from another run's. */
#pragma once

#include "process/timeline.h"

struct jit_file_search {
    const struct perf_info *recording;
    const char *symfs;         /* or NULL */
    struct warnings *warnings; /* or NULL */
};

/*
 * Opens the file that a process saw at `path`: under the symfs, at that path, or beside the
 * recording. Gives the descriptor and in `*found` its path, which the caller frees; or -1.
 */
int jit_file_open(const struct jit_file_search *search, const char *path, char **found,
                  struct error *error);

/* Whether a dump, whose first load is at `time`, can be the one that `marker` announced. */
bool jit_dump_fits(int fd, const struct jit_marker *marker, const struct address_space *space,
                   uint64_t time);

/* Whether a perf map can be that of `space`, and is to be trusted. If not, it warns. */
bool perf_map_fits(const struct jit_file_search *search, int fd, const char *path,
                   const struct address_space *space);
