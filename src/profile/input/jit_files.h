/* Finds the dumps and maps that a recording left on disk, and tells them from another run's. */
#pragma once

#include "process/timeline.h"

struct jit_file_search {
    const struct perf_info *recording;
    const char *symfs;         /* or NULL */
    struct warnings *warnings; /* or NULL */
};

/* These give a descriptor and in `*found` its path, which the caller frees; or -1. */
int jit_file_open_dump(const struct jit_file_search *search, const struct address_space *space,
                       const struct jit_marker *marker, char **found, struct error *error);
/* It warns of a map that is another run's or another user's, and does not give it. */
int jit_file_open_map(const struct jit_file_search *search, const struct address_space *space,
                      char **found);

/* Converts a time in a dump to the recording's clock. False if they have no clock in common. */
bool jit_time_convert(const struct perf_info *recording, bool counts_cycles, uint64_t *time);

/* Whether a dump that has at least one record can be the one that `marker` announced. */
bool jit_dump_fits(const struct jit_file_search *search, int fd, const struct address_space *space,
                   const struct jit_marker *marker);
