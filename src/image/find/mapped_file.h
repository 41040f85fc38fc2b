/* Compares an open file with what a mapping record says of the file that was mapped. */
#pragma once

#include "os/process.h"
#include "perfdata/records.h"

#include <sys/stat.h>

/* A record that has a build id lacks the device and inode. This adds them if it is still mapped. */
struct perf_mmap mapping_with_inode(const struct live_process *process,
                                    const struct perf_mmap *mapping);

bool file_has_inode(int fd, const struct perf_mmap *mapping);
bool file_is_on_device(int fd, const struct perf_mmap *mapping);
bool file_has_build_id(int fd, const struct build_id *id);

/*
 * The earlier of the two times, because the modification time can be set to the future, and the
 * change time also moves on a chmod.
 */
static inline uint64_t file_written_at(const struct stat *status)
{
    return MIN(timespec_ns(status->st_mtim), timespec_ns(status->st_ctim));
}
