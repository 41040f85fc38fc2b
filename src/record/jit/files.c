#include "record/jit/files.h"

#include "base/file.h"
#include "jit/perf_map.h"

#include <sys/stat.h>
#include <unistd.h>

enum { MAX_ANCESTORS = 16 };

static bool is_itself(const struct jit_file_owner *owner)
{
    return owner->process.root >= 0 && owner->process.pid == owner->pid;
}

/* False, with no change, if the root of the process `pid` cannot be opened. */
static bool use_process(struct jit_file_owner *owner, uint32_t pid)
{
    struct live_process process;
    if (!live_process_init(&process, pid) || process.root < 0) {
        live_process_deinit(&process);
        return false;
    }
    live_process_deinit(&owner->process);
    owner->process = process;
    owner->clock_offset = live_process_clock_offset(&process);
    owner->birth_time = is_itself(owner) ? live_process_birth_time(&process) : 0;
    return true;
}

void jit_file_owner_init(struct jit_file_owner *owner, uint32_t pid, const struct map *parents)
{
    *owner = (struct jit_file_owner){.pid = pid, .process = LIVE_PROCESS_NONE};
    owner->process.file_uid = geteuid();
    for (int i = 0; i < MAX_ANCESTORS && !use_process(owner, pid); i++) {
        const uint64_t *parent = map_find(parents, pid);
        if (!parent)
            return;
        pid = (uint32_t)*parent;
    }
}

void jit_file_owner_deinit(struct jit_file_owner *owner)
{
    live_process_deinit(&owner->process);
}

void jit_file_owner_update(struct jit_file_owner *owner)
{
    use_process(owner, owner->pid);
}

int jit_file_owner_root(const struct jit_file_owner *owner)
{
    return owner->process.root >= 0 ? owner->process.root : AT_FDCWD;
}

static int keep_if_inode(int fd, uint64_t inode)
{
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && status.st_ino == inode))
        return fd;
    close(fd);
    return -1;
}

int jit_file_owner_open_dump(const struct jit_file_owner *owner, const struct jit_marker *marker,
                             struct error *error)
{
    const struct live_process *process = &owner->process;
    int fd = keep_if_inode(live_process_open_mapping(process, marker->start, marker->size),
                           marker->inode);
    if (fd >= 0)
        return fd;
    fd = file_open_regular(jit_file_owner_root(owner), marker->path, error);
    /* An overlay file system may report another inode than the mapping had, so the inode is
     * compared only where the root may be the wrong one. */
    if (fd >= 0 && !is_itself(owner)) {
        error_set(error, "%s is no longer the file that was mapped", marker->path);
        fd = keep_if_inode(fd, marker->inode);
    }
    if (fd < 0 && process->tmp >= 0 && str_starts_with(marker->path, "/tmp/")) {
        struct error ignored;
        fd = keep_if_inode(file_open_regular(process->tmp, marker->path + strlen("/tmp"), &ignored),
                           marker->inode);
    }
    return fd >= 0 ? fd
                   : keep_if_inode(live_process_open_inode(process, marker->inode), marker->inode);
}

int jit_file_owner_open_map(struct jit_file_owner *owner, uint64_t not_before, char **path)
{
    struct live_process *process = &owner->process;
    *path = xasprintf(PERF_MAP_PATH, is_itself(owner) ? process->inner_pid : owner->pid);
    int folder = process->tmp >= 0 ? process->tmp : jit_file_owner_root(owner);
    const char *name = process->tmp >= 0 ? path_base_name(*path) : *path;
    AUTO_CLOSE int handle = file_resolve(folder, name, O_NOFOLLOW);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    /* A server's worker drops its privileges after the fork. */
    if (is_itself(owner) && process->file_uid == 0)
        live_process_update_ids(process);
    if (timespec_ns(status.st_mtim) + FILE_TIME_LAG_NS < not_before ||
        (status.st_uid != process->file_uid && status.st_uid != 0))
        return -1;
    struct error ignored;
    return keep_if_inode(file_open_regular(folder, name, &ignored), status.st_ino);
}
