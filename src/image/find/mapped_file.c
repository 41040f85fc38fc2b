#include "image/find/mapped_file.h"

#include "image/elf/elf_file.h"
#include "os/proc_maps.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

/*
 * On these file systems, stat gives other device numbers than a mapping record has, and may add
 * high bits to the inode number.
 */
static bool renumbers_files(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 &&
           (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC);
}

struct perf_mmap mapping_with_inode(const struct live_process *process,
                                    const struct perf_mmap *mapping)
{
    struct perf_mmap full = *mapping;
    CLEANUP(out_deinit) struct out text = {0};
    char *rest = full.has_inode ? NULL : (char *)live_process_read(process, "maps", &text);
    for (struct proc_mapping line; !full.has_inode && proc_maps_next(&rest, &line);) {
        if (line.start > mapping->start || line.end <= mapping->start)
            continue;
        full.has_inode = true;
        full.major = line.major;
        full.minor = line.minor;
        full.inode = line.inode;
    }
    return full;
}

bool file_is_on_device(int fd, const struct perf_mmap *mapping)
{
    struct stat status;
    return fstat(fd, &status) == 0 &&
           (status.st_dev == makedev(mapping->major, mapping->minor) || renumbers_files(fd));
}

bool file_has_inode(int fd, const struct perf_mmap *mapping)
{
    struct stat status;
    if (!mapping->has_inode || fstat(fd, &status) != 0)
        return false;
    if (status.st_ino != mapping->inode &&
        !((uint32_t)status.st_ino == (uint32_t)mapping->inode && renumbers_files(fd)))
        return false;
    /* A new file often gets the inode of the one it replaces, but with another generation. That
     * is 0 in a record made from /proc, and 1 in one made by `perf inject`. */
    long generation = 0;
    return mapping->inode_generation <= 1 || ioctl(fd, FS_IOC_GETVERSION, &generation) != 0 ||
           (uint32_t)generation == (uint32_t)mapping->inode_generation;
}

bool file_has_build_id(int fd, const struct build_id *id)
{
    struct elf_file *elf = elf_open_fd(fd, "", &(struct error){0});
    bool same = elf && build_id_equal(&elf->build_id, id);
    elf_destroy(elf);
    return same;
}
