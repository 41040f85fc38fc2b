#include "record/jit/files.h"

#include "base/directory.h"
#include "base/file.h"
#include "os/machine.h"
#include "os/proc_status.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_ANCESTORS = 16 };

static bool look_through(struct process_view *view, uint32_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/root", pid);
    int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return false;
    view->root = root;
    view->is_own = pid == view->pid;
    view->tmp = file_resolve(root, "/tmp", O_DIRECTORY);
    AUTO_FREE char *status = machine_read(NULL, "/proc/%u/status", pid);
    view->uid = proc_status_number(status, "Uid", STATUS_LAST, view->uid);
    view->clock_offset = proc_monotonic_offset(pid);
    if (view->is_own) {
        view->inner_pid = proc_status_number(status, "NStgid", STATUS_LAST, pid);
        view->born = proc_birth_time(pid);
    }
    return true;
}

void process_view_init(struct process_view *view, uint32_t pid, const struct map *parents)
{
    *view = (struct process_view){
        .pid = pid, .inner_pid = pid, .uid = geteuid(), .root = AT_FDCWD, .tmp = -1};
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
    close_indirect(&view->tmp);
    view->root = AT_FDCWD;
    view->tmp = -1;
}

static int keep_if_inode(int fd, uint64_t inode)
{
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && status.st_ino == inode))
        return fd;
    close(fd);
    return -1;
}

/* Reaches a deleted dump: through its mapping, which takes privileges, or an open descriptor. */
static int open_through_process(uint32_t pid, const struct jit_marker *marker, bool by_descriptor)
{
    struct error ignored;
    AUTO_FREE char *folder = xasprintf("/proc/%u/%s", pid, by_descriptor ? "fd" : "map_files");
    CLEANUP(names_deinit) struct names links = {0};
    if (by_descriptor)
        directory_list(AT_FDCWD, folder, &links);
    else
        vec_push(&links,
                 xasprintf("%" PRIx64 "-%" PRIx64, marker->start, marker->start + marker->size));
    int fd = -1;
    for (size_t i = 0; fd < 0 && i < links.count; i++) {
        AUTO_FREE char *link = xasprintf("%s/%s", folder, links.items[i]);
        struct stat status;
        if (stat(link, &status) == 0 && status.st_ino == marker->inode)
            fd = keep_if_inode(file_open_regular(AT_FDCWD, link, &ignored), marker->inode);
    }
    return fd;
}

int process_view_open_dump(const struct process_view *view, const struct jit_marker *marker,
                           struct error *error)
{
    int fd = open_through_process(view->pid, marker, false);
    if (fd >= 0)
        return fd;
    fd = file_open_regular(view->root, marker->path, error);
    /* Overlay file systems may report other inode numbers than the mapping had. */
    if (fd >= 0 && !view->is_own) {
        error_set(error, "%s is no longer the file that was mapped", marker->path);
        fd = keep_if_inode(fd, marker->inode);
    }
    if (fd < 0 && view->tmp >= 0 && str_starts_with(marker->path, "/tmp/")) {
        struct error ignored;
        fd = keep_if_inode(file_open_regular(view->tmp, marker->path + strlen("/tmp"), &ignored),
                           marker->inode);
    }
    return fd >= 0 ? fd : open_through_process(view->pid, marker, true);
}

/* A server's worker drops its privileges after the fork. */
static void update_user(struct process_view *view)
{
    if (!view->is_own || view->uid != 0)
        return;
    AUTO_FREE char *status = machine_read(NULL, "/proc/%u/status", view->pid);
    view->uid = proc_status_number(status, "Uid", STATUS_LAST, 0);
}

int process_view_open_map(struct process_view *view, const char *path, uint64_t not_before)
{
    int root = view->tmp >= 0 ? view->tmp : view->root;
    if (view->tmp >= 0)
        path = path_base_name(path);
    AUTO_CLOSE int name = file_resolve(root, path, O_NOFOLLOW);
    struct stat status;
    if (name < 0 || fstat(name, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    update_user(view);
    if (timespec_ns(status.st_mtim) + FILE_TIME_LAG_NS < not_before ||
        (status.st_uid != view->uid && status.st_uid != 0))
        return -1;
    struct error ignored;
    return keep_if_inode(file_open_regular(root, path, &ignored), status.st_ino);
}
