/* A process chooses the paths in its maps file. */
#include "os/proc_maps.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void parse_all(const uint8_t *data, size_t size,
                      bool (*next)(char **, struct proc_mapping *))
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    char *rest = text;
    for (struct proc_mapping mapping; next(&rest, &mapping);)
        if (mapping.start >= mapping.end || strlen(mapping.path) > size)
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    parse_all(data, size, proc_maps_next);
    parse_all(data, size, proc_modules_next);
    return 0;
}
