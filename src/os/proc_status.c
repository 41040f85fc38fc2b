#include "os/proc_status.h"

const char *proc_status_field(const char *status, const char *name)
{
    AUTO_FREE char *label = xasprintf("\n%s:\t", name);
    const char *found = status ? strstr(status, label) : NULL;
    return found ? found + strlen(label) : "";
}

uint32_t proc_status_number(const char *status, const char *name, int column, uint32_t otherwise)
{
    const char *field = proc_status_field(status, name);
    if (!*field)
        return otherwise;
    char *end;
    unsigned long value = strtoul(field, &end, 10);
    for (; column > 0 && *end == '\t'; column--)
        value = strtoul(end, &end, 10);
    return (uint32_t)value;
}

uint64_t proc_status_mask(const char *status, const char *name)
{
    return strtoull(proc_status_field(status, name), NULL, 16);
}
