#include "perfdata/read/spool.h"

#include "base/file.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MEMORY_LIMIT = 2 << 20 };

void block_deinit(struct block *block)
{
    if (block->mapped)
        file_unmap(&block->bytes);
    else
        free((void *)block->bytes.data);
    *block = (struct block){0};
}

/* /var/tmp comes before /tmp, which is often kept in memory. */
static int create_unlinked_file(void)
{
    const char *folders[] = {getenv("TMPDIR"), "/var/tmp", "/tmp"};
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
        if (!folders[i] || !*folders[i])
            continue;
        AUTO_FREE char *path = xasprintf("%s/hotline-XXXXXX", folders[i]);
        int fd = mkostemp(path, O_CLOEXEC);
        if (fd >= 0) {
            unlink(path);
            return fd;
        }
    }
    return memfd_create("hotline", MFD_CLOEXEC);
}

bool spool_spill(struct out *spool, struct error *error)
{
    if (spool->size < MEMORY_LIMIT && !spool->write_errno)
        return true;
    if (!spool->name) {
        spool->fd = create_unlinked_file();
        if (spool->fd < 0)
            return error_set_errno(error, errno, "cannot create a temporary file");
        spool->name = "a temporary file (TMPDIR chooses its folder)";
        spool->owns_fd = true;
    }
    return out_finish(spool, error);
}

bool spool_finish(struct out *spool, struct block *block, struct error *error)
{
    *block = (struct block){.mapped = spool->name != NULL};
    if (!block->mapped) {
        block->bytes = (struct bytes){.data = (const uint8_t *)spool->data, .size = spool->size};
        *spool = (struct out){0};
        return true;
    }
    bool ok = out_finish(spool, error) && file_map_fd(spool->fd, spool->name, &block->bytes, error);
    out_deinit(spool);
    return ok;
}
