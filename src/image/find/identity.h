/* Whether a file is the one that was mapped, and where else that one can be found. */
#pragma once

#include "image/native.h"

#include <sys/stat.h>

/* The file behind an image of a recording, or NULL with `native->problem` set. */
struct elf_file *identity_find_file(struct native_image *native);
struct elf_file *identity_find_vdso(struct native_image *native);

/* Whether the recording says that it was made under our host name and kernel release. */
bool recorded_on_this_host(const struct perf_info *recording);

/* These compare an open file with a mapping record. */
bool file_has_inode(int fd, const struct perf_mmap *mapping);
bool file_is_on_device(int fd, const struct perf_mmap *mapping);
bool file_has_build_id(int fd, const struct build_id *id);

/* A modification time can be set to the future, and a change time moves with a mere chmod. */
static inline uint64_t file_written_at(const struct stat *status)
{
    return MIN(timespec_ns(status->st_mtim), timespec_ns(status->st_ctim));
}
