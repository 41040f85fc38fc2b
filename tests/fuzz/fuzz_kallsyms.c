/* A copy of /proc/kallsyms, both as one that is trusted to be in order and as one that is not. */
#include "base/file.h"
#include "image/kernel/kallsyms.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void query(struct kallsyms *table, const char *module)
{
    static const uint64_t addresses[] = {0, 0x1000, 0x1050, 0x2000, 0x9010, UINT64_MAX};
    struct image_symbol symbols[ARRAY_SIZE(addresses)] = {0};
    kallsyms_find_symbols(table, module, UINT64_MAX, addresses, ARRAY_SIZE(addresses), symbols);
    for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
        if (symbols[i].raw_name && addresses[i] - symbols[i].start >= symbols[i].size)
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("kallsyms", 0);
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    file_write_all(fd, data, size);
    for (int unedited = 0; unedited < 2; unedited++) {
        struct kallsyms *table = kallsyms_open(path, unedited, &(struct error){0});
        if (!table)
            abort();
        kallsyms_address_of(table, "_text");
        query(table, NULL);
        query(table, "[module]");
        kallsyms_close(table);
    }
    return 0;
}
