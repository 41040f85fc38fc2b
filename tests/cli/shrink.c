/* For LD_PRELOAD: empties each file whose path holds $SHRINK, right after it has been mapped. */
#define _GNU_SOURCE 1
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset);
void *mmap64(void *address, size_t size, int protection, int flags, int fd, off_t offset)
    __attribute__((alias("mmap")));

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    void *mapping = (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
    const char *victim = getenv("SHRINK");
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (victim && readlink(link, path, sizeof path - 1) > 0 && strstr(path, victim) &&
        truncate(path, 0) != 0)
        abort();
    return mapping;
}
