#include "perfdata/write/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_stream(mode_t mode)
{
    return S_ISCHR(mode) || S_ISFIFO(mode);
}

static bool names_descriptor(const char *path)
{
    return str_equal(path, "/dev/stdout") || str_equal(path, "/dev/stderr") ||
           str_starts_with(path, "/dev/fd/") || str_starts_with(path, "/proc/self/fd/");
}

/* Only a link of our own, or of root's, is followed, and only to a device or FIFO. */
static bool leads_to_stream(const char *path, const struct stat *entry)
{
    struct stat target;
    if (!S_ISLNK(entry->st_mode))
        return is_stream(entry->st_mode);
    return (entry->st_uid == geteuid() || entry->st_uid == 0) && stat(path, &target) == 0 &&
           is_stream(target.st_mode);
}

static int open_stream(const char *path, const struct stat *entry)
{
    /* O_CREAT makes the kernel apply fs.protected_fifos. */
    int flags = S_ISLNK(entry->st_mode) ? 0 : O_NOFOLLOW | O_CREAT;
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | flags, 0600);
    struct stat opened;
    if (fd < 0 || (fstat(fd, &opened) == 0 && is_stream(opened.st_mode)))
        return fd;
    close(fd); /* Something else took its place meanwhile. */
    errno = EEXIST;
    return -1;
}

/* An empty file does not replace an older recording in PATH.old. */
static bool rename_to_old(const char *path, const struct stat *entry, struct error *error)
{
    if (S_ISDIR(entry->st_mode) || S_ISBLK(entry->st_mode) || S_ISSOCK(entry->st_mode))
        return error_set(error, "cannot create %s: it is a %s", path,
                         S_ISDIR(entry->st_mode) ? "directory" : "block device or socket");
    if (entry->st_size == 0)
        return unlink(path) == 0 || error_set_errno(error, errno, "cannot replace %s", path);
    AUTO_FREE char *old = xasprintf("%s.old", path);
    return rename(path, old) == 0 ||
           error_set_errno(error, errno, "cannot rename %s to %s", path, old);
}

int destination_open(const char *path, bool *is_file, struct error *error)
{
    struct stat entry;
    bool exists = lstat(path, &entry) == 0;
    int fd;
    *is_file = false;
    if (names_descriptor(path)) {
        fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
    } else if (exists && leads_to_stream(path, &entry)) {
        fd = open_stream(path, &entry);
    } else {
        if (exists && !rename_to_old(path, &entry, error))
            return -1;
        fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        *is_file = true;
    }
    if (fd < 0)
        error_set_errno(error, errno, "cannot create %s", path);
    return fd;
}
