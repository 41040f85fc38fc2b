#include "base/file_draft.h"

#include "base/file.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_draft_suits(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? S_ISREG(status.st_mode) : errno == ENOENT;
}

/* Follows a symbolic link, unless it stands for an open descriptor, as /dev/stdout does. */
static char *find_target(const char *path)
{
    bool is_special = str_starts_with(path, "/dev/") || str_starts_with(path, "/proc/");
    char *target = is_special ? NULL : realpath(path, NULL);
    return target ? target : xstrdup(path);
}

int file_draft_open(const char *path, struct error *error)
{
    bool exists = access(path, F_OK) == 0;
    int draft = -1;
    if (!exists || faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0) {
        AUTO_FREE char *target = find_target(path);
        draft = open(dirname(target), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
        /* The folder may be read-only, and NFS has no files without a name. */
        if (draft < 0 && (exists || errno == EOPNOTSUPP))
            draft = memfd_create("draft", MFD_CLOEXEC);
    }
    if (draft < 0)
        error_set_errno(error, errno, "cannot create %s", path);
    return draft;
}

static bool rename_to(int draft, const char *path)
{
    AUTO_FREE char *target = find_target(path);
    struct stat earlier;
    if (lstat(target, &earlier) == 0 && (!S_ISREG(earlier.st_mode) || earlier.st_nlink > 1 ||
                                         fchown(draft, earlier.st_uid, earlier.st_gid) != 0 ||
                                         fchmod(draft, earlier.st_mode & 0777) != 0))
        return false;
    /* Linking cannot replace a file, so the draft first gets a name of its own. */
    AUTO_FREE char *handle = xasprintf("/proc/self/fd/%d", draft);
    AUTO_FREE char *temporary = xasprintf("%s.%d.tmp", target, (int)getpid());
    if (linkat(AT_FDCWD, handle, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW) != 0)
        return false;
    if (rename(temporary, target) == 0)
        return true;
    unlink(temporary);
    return false;
}

/* The room is reserved first, so that a full disk shows before anything is overwritten. */
static bool copy_to(int draft, const char *path)
{
    off_t size = lseek(draft, 0, SEEK_END);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    if (fd < 0 ||
        (fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) != 0 && (errno == ENOSPC || errno == EDQUOT)))
        return false;
    for (off_t done = 0; done < size;)
        if (sendfile(fd, draft, &done, (size_t)(size - done)) <= 0)
            return false;
    return ftruncate(fd, size) == 0;
}

bool file_draft_publish(int draft, const char *path, struct error *error)
{
    return rename_to(draft, path) || copy_to(draft, path) ||
           error_set_errno(error, errno, "cannot write to %s", path);
}
