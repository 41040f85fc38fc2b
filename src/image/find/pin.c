#include "image/find/pin.h"

#include "base/file.h"
#include "image/find/mapped_file.h"
#include "image/find/search.h"
#include "os/process.h"

#include <time.h>
#include <unistd.h>

/*
 * Mapping a file protects it from being deleted or replaced, but not from `cp new old`. So small
 * files are copied, and large ones are watched. Packaged files need neither.
 */
enum { MAX_COPIED_FILE = 4 << 20, MAX_COPIED_TOTAL = 64 << 20, MAX_WATCHED_FILES = 64 };

static bool is_packaged(const char *path)
{
    return (str_starts_with(path, "/usr/") && !str_starts_with(path, "/usr/local/") &&
            !str_starts_with(path, "/usr/src/")) ||
           str_starts_with(path, "/lib/") || str_starts_with(path, "/bin/");
}

static size_t root_count(const struct pinner *pinner)
{
    return MIN(pinner->roots_seen, (size_t)MAX_REMEMBERED_ROOTS);
}

void pinner_deinit(struct pinner *pinner)
{
    for (size_t i = 0; i < root_count(pinner); i++)
        close(pinner->roots[i].fd);
}

static bool same_root(const struct statx *a, const struct statx *b)
{
    return a->stx_mnt_id == b->stx_mnt_id && a->stx_ino == b->stx_ino &&
           a->stx_dev_major == b->stx_dev_major && a->stx_dev_minor == b->stx_dev_minor;
}

/* The process's root if it is alive and has another than ours, else AT_FDCWD. Not to be closed. */
static int remember_root(struct pinner *pinner, const struct live_process *process)
{
    struct remembered_root root;
    struct statx ours;
    unsigned wanted = STATX_INO | STATX_MNT_ID;
    if (statx(process->root, "", AT_EMPTY_PATH, wanted, &root.status) != 0 ||
        statx(AT_FDCWD, "/", 0, wanted, &ours) != 0 || same_root(&root.status, &ours))
        return AT_FDCWD;
    for (size_t i = 0; i < root_count(pinner); i++)
        if (same_root(&root.status, &pinner->roots[i].status))
            return pinner->roots[i].fd;
    root.fd = fcntl(process->root, F_DUPFD_CLOEXEC, 0);
    if (root.fd < 0)
        return AT_FDCWD;
    struct remembered_root *slot = &pinner->roots[pinner->roots_seen % MAX_REMEMBERED_ROOTS];
    if (pinner->roots_seen++ >= MAX_REMEMBERED_ROOTS)
        close(slot->fd);
    *slot = root;
    return root.fd;
}

static bool is_mapped_file(int fd, const struct perf_mmap *mapping)
{
    if (!mapping->build_id.size)
        return file_is_on_device(fd, mapping) && file_has_inode(fd, mapping);
    return file_has_build_id(fd, &mapping->build_id);
}

static int keep_if_mapped(int fd, const struct perf_mmap *mapping)
{
    if (fd < 0 || is_mapped_file(fd, mapping))
        return fd;
    close(fd);
    return -1;
}

static int open_if_mapped(int root, const char *path, const struct perf_mmap *mapping)
{
    return keep_if_mapped(file_open_regular(root, path, &(struct error){0}), mapping);
}

/* Sets `*root` to that under which the file's debug information belongs. */
static int open_mapped(struct pinner *pinner, const struct perf_sideband *sideband,
                       const char *path, int *root)
{
    const struct perf_mmap *mapping = &sideband->mmap;
    CLEANUP(live_process_deinit) struct live_process process;
    live_process_init(&process, sideband->pid);
    *root = remember_root(pinner, &process);
    int fd = open_if_mapped(*root, path, mapping);
    if (fd < 0)
        fd = keep_if_mapped(live_process_open_mapping(&process, mapping->start, mapping->size),
                            mapping);
    if (fd < 0)
        fd = keep_if_mapped(live_process_open_program(&process), mapping);
    if (fd >= 0)
        return fd;
    if (*root != AT_FDCWD)
        fd = open_if_mapped(*root = AT_FDCWD, path, mapping);
    for (size_t i = 0; fd < 0 && i < root_count(pinner); i++)
        fd = open_if_mapped(*root = pinner->roots[i].fd, path, mapping);
    return fd;
}

/* Records reach us a little late, and the file may have been overwritten in the meantime. */
static bool written_after_mapping(const struct stat *status, const struct perf_sideband *sideband)
{
    /* A record that seems older than this has its time from another clock. */
    uint64_t max_age = 30 * NS_PER_SECOND;
    uint64_t age = monotonic_ns() - sideband->time;
    return !sideband->mmap.build_id.size && !sideband->synthesized && age < max_age &&
           file_written_at(status) > clock_ns(CLOCK_REALTIME) - age;
}

static bool same_contents(const struct stat *a, const struct stat *b)
{
    return a->st_size == b->st_size && timespec_ns(a->st_mtim) == timespec_ns(b->st_mtim);
}

static struct elf_file *copy_file(int fd, size_t size, const char *path)
{
    struct error error;
    uint8_t *copy = xmalloc(size);
    bool whole = pread(fd, copy, size, 0) == (ssize_t)size;
    return elf_create((struct bytes){.data = copy, .size = whole ? size : 0}, ELF_ALLOCATED, path,
                      &error);
}

static void copy_or_watch(struct pinner *pinner, struct pinned_file *file, int fd, const char *path)
{
    struct error error;
    size_t size = (size_t)file->status.st_size;
    if (!is_packaged(path) && size <= MAX_COPIED_FILE &&
        pinner->bytes_copied + size <= MAX_COPIED_TOTAL) {
        pinner->bytes_copied += size;
        file->elf = copy_file(fd, size, path);
        return;
    }
    file->elf = elf_open_fd(fd, path, &error);
    if (is_packaged(path))
        return;
    if (pinner->files_watched < MAX_WATCHED_FILES) {
        pinner->files_watched++;
        file->watch_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    } else if (!file->in_other_root) {
        file->watch_path = xstrdup(path);
    }
}

struct pinned_file *pinned_file_create(struct pinner *pinner, const struct perf_sideband *sideband,
                                       const char *path, const struct pinned_file *known)
{
    if (known && !pinned_file_overwritten(known) &&
        (sideband->mmap.build_id.size || is_packaged(path))) {
        /* Remember this process's root now. Its children may exit before we can look at theirs. */
        CLEANUP(live_process_deinit) struct live_process process = LIVE_PROCESS_NONE;
        if (str_starts_with(path_base_name(path), "ld-") &&
            live_process_init(&process, sideband->pid))
            remember_root(pinner, &process);
        return NULL;
    }
    int root;
    AUTO_CLOSE int fd = open_mapped(pinner, sideband, path, &root);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || (known && same_contents(&known->status, &status)) ||
        written_after_mapping(&status, sideband))
        return NULL;
    struct pinned_file *file = xcalloc(1, sizeof *file);
    *file =
        (struct pinned_file){.in_other_root = root != AT_FDCWD, .status = status, .watch_fd = -1};
    copy_or_watch(pinner, file, fd, path);
    if (file->elf && file->in_other_root && !elf_find_section_of_type(file->elf, SHT_SYMTAB))
        file->debug = search_debug_file(&(struct search){.root = root}, file->elf, path);
    return file;
}

void pinned_file_destroy(struct pinned_file *file)
{
    if (!file)
        return;
    elf_destroy(file->elf);
    elf_destroy(file->debug);
    close_indirect(&file->watch_fd);
    free(file->watch_path);
    free(file);
}

bool pinned_file_overwritten(const struct pinned_file *file)
{
    struct stat status;
    bool found = file->watch_path ? stat(file->watch_path, &status) == 0
                                  : file->watch_fd >= 0 && fstat(file->watch_fd, &status) == 0;
    return found && status.st_dev == file->status.st_dev && status.st_ino == file->status.st_ino &&
           !same_contents(&file->status, &status);
}
