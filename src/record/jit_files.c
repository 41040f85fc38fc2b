#include "record/jit_files.h"

#include "base/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_ANCESTORS = 16 };

/* The last number on the line of /proc/PID/status that starts with `label`. */
static uint32_t last_number(const char *status, const char *label, uint32_t otherwise)
{
    const char *line = strstr(status, label);
    if (!line)
        return otherwise;
    const char *end = strchrnul(line + 1, '\n');
    const char *tab = memrchr(line, '\t', (size_t)(end - line));
    return tab ? (uint32_t)strtoul(tab, NULL, 10) : otherwise;
}

static bool look_through(struct process_view *view, uint32_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/root", pid);
    int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return false;
    view->root = root;
    view->is_own = pid == view->pid;
    CLEANUP(out_deinit) struct out status = {0};
    struct error ignored;
    snprintf(path, sizeof path, "/proc/%u/status", pid);
    file_read(path, &status, &ignored);
    view->uid = last_number(out_string(&status), "\nUid:", view->uid);
    if (view->is_own)
        view->inner_pid = last_number(out_string(&status), "\nNStgid:", pid);
    return true;
}

void process_view_init(struct process_view *view, uint32_t pid, const struct map *parents)
{
    *view = (struct process_view){pid, pid, geteuid(), AT_FDCWD};
    for (int i = 0; i < MAX_ANCESTORS && !look_through(view, pid); i++) {
        const uint64_t *parent = map_find(parents, pid);
        if (!parent)
            return;
        pid = (uint32_t)*parent;
    }
}

void process_view_deinit(struct process_view *view)
{
    close_indirect(&view->root);
    view->root = AT_FDCWD;
}

static int keep_if_inode(int fd, uint64_t inode)
{
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && status.st_ino == inode))
        return fd;
    close(fd);
    return -1;
}

int process_view_open_dump(const struct process_view *view, const struct jit_marker *marker,
                           struct error *error)
{
    /* This reaches a deleted file too, but takes privileges. */
    char link[96];
    snprintf(link, sizeof link, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, view->pid, marker->start,
             marker->start + marker->size);
    int fd = keep_if_inode(file_open_regular(AT_FDCWD, link, error), marker->inode);
    if (fd >= 0)
        return fd;
    fd = file_open_regular(view->root, marker->path, error);
    /* Overlay file systems may report other inode numbers than the mapping had. */
    if (fd < 0 || view->is_own)
        return fd;
    error_set(error, "%s is no longer the file that was mapped", marker->path);
    return keep_if_inode(fd, marker->inode);
}

int process_view_open_map(const struct process_view *view, const char *path, uint64_t not_before)
{
    AUTO_CLOSE int name = file_resolve(view->root, path, O_NOFOLLOW);
    struct stat status;
    if (name < 0 || fstat(name, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    uint64_t written =
        (uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status.st_mtim.tv_nsec;
    if (written < not_before || (status.st_uid != view->uid && status.st_uid != 0))
        return -1;
    struct error ignored;
    return keep_if_inode(file_open_regular(view->root, path, &ignored), status.st_ino);
}
