/* The file under a dump, and its marker mapping. The caller does the locking. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>
#include <sys/uio.h>

struct dump_file {
    char path[PATH_MAX];
    int fd; /* -1 while there is no file */
    dev_t device;
    ino_t inode;
    off_t size;
    void *marker;
};

/* These give 0 or a negated errno value. */
int jitdump_file_create(struct dump_file *file, const char *directory, bool with_marker);
/* Writes all of `parts`, which it modifies, or nothing. */
int jitdump_file_append(struct dump_file *file, struct iovec *parts, int count);

void jitdump_file_close(struct dump_file *file);
